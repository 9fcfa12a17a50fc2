"""From Python objects that describe spans (entities, dicts, tuples, other libraries' objects) to fields."""

from collections.abc import Mapping, Sequence
from itertools import chain, repeat
from typing import Any

import numpy as np

from spaneval.adapters.fields import Fields
from spaneval.adapters.tag_column import SKIPPED
from spaneval.core.entity import GROUP_KEY, QUOTE_KEYS, TYPE_KEYS, Entity, first_set
from spaneval.core.exceptions import SpanEvalError, shown

# spaCy's `start` counts tokens and its `label` is a hash, so the attributes that it means for people come first.
OFFSET_ATTRIBUTES = (("start_char", "end_char"), ("start_position", "end_position"), ("start", "end"))
OTHER_ATTRIBUTES = (*TYPE_KEYS, *QUOTE_KEYS, "replacement_text", "score")
_LISTS = (list, tuple, np.ndarray)


def is_span(item: Any) -> bool:
    """Whether something is one span, and not a document or a tag."""
    if isinstance(item, Mapping):
        return not isinstance(item.get("start"), _LISTS)
    if isinstance(item, _LISTS) and not hasattr(item, "start"):
        if (isinstance(item, np.ndarray) and item.dtype != object) or len(item) != 3:
            return False
        strings = [isinstance(value, str) for value in item]
        middle_is_number = isinstance(item[1], int | float | np.number) and item[1] != SKIPPED
        return middle_is_number and strings in ([True, False, False], [False, False, True])
    return not hasattr(item, "columns") and any(hasattr(item, start) for start, _ in OFFSET_ATTRIBUTES)


def as_lists(documents: Sequence[Any]) -> Sequence[Sequence[Any]]:
    """Each document as a list of its spans or tags."""
    if set(map(type, documents)) <= {list}:
        return documents
    return [_as_list(document, doc) for doc, document in enumerate(documents)]


def fields_of(documents: Sequence[Sequence[Any]]) -> Fields:
    """The fields of every span. Spans that are all of one kind are read without a Python step for each."""
    counts, spans = list(map(len, documents)), list(chain.from_iterable(documents))
    kinds = set(map(type, spans))
    if kinds <= {Entity}:
        return _from_entities(counts, spans)
    if kinds <= {tuple, list} and set(map(len, spans)) == {3}:
        first, second, third = ([span[field] for span in spans] for field in range(3))
        if set(map(type, first)) == {str}:
            return Fields(counts, first, second, third)
        if set(map(type, third)) == {str}:
            return Fields(counts, third, first, second)
    if kinds != {dict}:
        spans = [_as_dict(span, doc, entity) for doc, row in enumerate(documents) for entity, span in enumerate(row)]
    return _from_dicts(counts, spans)


def _as_list(document: Any, doc: int) -> Sequence[Any]:
    if hasattr(document, "ents") and not hasattr(document, "start_char"):
        return list(document.ents)
    if hasattr(document, "to_pylist"):
        return document.to_pylist()
    if hasattr(document, "columns"):
        return document.to_dict("records")
    if hasattr(document, "tolist"):
        document = document.tolist()
    if isinstance(document, Mapping) and not is_span(document):  # how `datasets` gives a sequence of dicts
        columns = {key: values for key, values in document.items() if isinstance(values, _LISTS)}
        if len(set(map(len, columns.values()))) > 1:
            raise SpanEvalError("the lists of this document's fields differ in length.", None, doc)
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    if isinstance(document, str | bytes | Mapping) or not hasattr(document, "__iter__"):
        problem = f"{shown(document)} is not a document. Give a list of spans or of tags for each, and [] for none."
        raise SpanEvalError(problem, None, doc)
    return list(document)


def _from_entities(counts: list[int], entities: list[Entity]) -> Fields:
    starts = [entity.start for entity in entities]
    return Fields(
        counts,
        [entity.entity_type for entity in entities],
        starts,
        [entity.end for entity in entities],
        [entity.score for entity in entities] or None,
        [entity.original_text for entity in entities],
        [entity.replacement_text for entity in entities],
        [start is not None for start in starts] if None in starts else None,
    )


def _from_dicts(counts: list[int], records: list[dict[str, Any]]) -> Fields:
    present = set(chain.from_iterable(records))

    def column(*keys: str) -> list[Any] | None:
        keys = tuple(key for key in keys if key in present)
        if len(keys) > 1:
            return [first_set(record, keys) for record in records]
        return list(map(dict.get, records, repeat(keys[0]))) if keys else None

    types, starts, ends = (column(*keys) or [None] * len(records) for keys in (TYPE_KEYS, ["start"], ["end"]))
    details = column("score"), column(*QUOTE_KEYS), column("replacement_text"), column("placed")
    return Fields(counts, types, starts, ends, *details, grouped=GROUP_KEY in present)


def _as_dict(span: Any, doc: int, entity: int) -> dict[str, Any]:
    if isinstance(span, Entity):
        return span.to_dict()
    if isinstance(span, Mapping):
        return dict(span)
    for start, end in OFFSET_ATTRIBUTES:
        if hasattr(span, start):
            record = {name: getattr(span, name, None) for name in OTHER_ATTRIBUTES}
            record["label"] = getattr(span, "label_", record["label"])
            return record | {"start": getattr(span, start), "end": getattr(span, end, None)}
    if isinstance(span, _LISTS) and len(span) == 3 and (isinstance(span[0], str) or isinstance(span[2], str)):
        return dict(
            zip(("type", "start", "end") if isinstance(span[0], str) else ("start", "end", "type"), span, strict=True)
        )
    raise SpanEvalError(
        f"{shown(span)} is not a span. Give a dict with 'start', 'end' and 'label', an Entity, "
        "or a tuple (type, start, end) or (start, end, type) whose type is a name.",
        None,
        doc,
        entity,
    )
