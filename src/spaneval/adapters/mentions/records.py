"""The shapes in which LLMs and extractors list what they found, read as one kind of record."""

from collections.abc import Iterator, Mapping, Sized
from enum import Enum
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from spaneval.adapters.documents import Documents
from spaneval.core.entity import QUOTE_KEYS, TYPE_KEYS, Entity, checked_type, first_set
from spaneval.core.exceptions import SpanEvalError, shown

TEXT_KEYS = (*QUOTE_KEYS, "extraction_text", "mention", "value")
LABEL_KEYS = (*TYPE_KEYS, "extraction_class")
SCORE_KEYS = ("score", "confidence")
WRAPPER_KEYS = ("entities", "extractions", "spans")
_FIELDS = (*TEXT_KEYS, *LABEL_KEYS, *SCORE_KEYS, "start", "end", "char_interval", "placed")
# Offsets under any of these must be scored or refused, never replaced by a search for the string.
_START_KEYS = ("start", "start_char", "start_offset", "start_position", "start_index", "char_start", "begin")
_LISTS = (list, tuple, np.ndarray)
_SHAPES = "Give a list of {'text': ..., 'label': ...} dicts, or {label: [strings]}"


class Mention(NamedTuple):
    """A string and its type, with the offsets that came with it, if any. Nothing has been held against the text."""

    text: str | None
    label: str
    score: Any = None
    start: Any = None
    end: Any = None
    aligned: bool = False  # langextract found the offsets itself, and does not promise the same string there


def holds_mentions(documents: Any) -> bool:
    """Whether one side needs `from_mentions`, going by its first document that lists anything.

    >>> holds_mentions([[], [{"text": "Oslo", "label": "LOC"}]]), holds_mentions([{"LOC": ["Oslo"]}])
    (True, True)
    >>> holds_mentions([[{"start": 0, "end": 4, "label": "LOC"}]]), holds_mentions([["B-LOC"]])
    (False, False)
    """
    if isinstance(documents, Documents | str) or not isinstance(documents, Sized):
        return hasattr(documents, "extractions")
    for document in [documents] if isinstance(documents, Mapping) else documents:  # type: ignore[attr-defined]
        document = document.as_py() if hasattr(document, "as_py") else document
        if isinstance(document, _LISTS):
            if len(document):
                return _lacks_offsets(document[0])
        elif is_mention(document):
            return _lacks_offsets(document)
        elif not isinstance(document, Mapping):
            return hasattr(document, "extractions") or hasattr(document, "model_dump")
        elif not isinstance(document.get("start"), _LISTS):
            return "start" not in document
        elif len(document["start"]):
            return _lacks_offsets(
                {key: row[0] for key, row in document.items() if isinstance(row, _LISTS) and len(row)}
            )
    return False


def is_mention(item: Any) -> bool:
    """Whether something is one mention, and not a document."""
    return isinstance(first_set(_as_record(item), LABEL_KEYS), str | Enum)


def mentions_of(document: Any) -> list[Mention]:
    """One document's mentions, in the order in which they are listed."""
    mentions: list[Mention] = []
    for item, label in _items(document):
        try:
            mentions.append(_as_mention(item, label))
        except SpanEvalError as error:
            raise SpanEvalError(error.problem, entity=len(mentions)) from None
    return mentions


def _items(document: Any) -> list[tuple[Any, Any]]:
    """Each listed item, with the label that it is listed under, if any."""
    if is_mention(document):
        raise SpanEvalError(f"{shown(document)} is one mention, not a document. Give a list of them for each text.")
    if hasattr(document, "model_dump"):
        document = document.model_dump()
    for key in WRAPPER_KEYS:
        if key in document if isinstance(document, Mapping) else hasattr(document, key):
            inner = document[key] if isinstance(document, Mapping) else getattr(document, key)
            return [] if inner is None else _items(inner)
    if isinstance(document, _LISTS):
        return [(item, None) for item in document]
    if not isinstance(document, Mapping):
        cure = "Parse JSON first" if isinstance(document, str) else "Write [] for none"
        raise SpanEvalError(f"{shown(document)} is not a document's mentions. {_SHAPES}. {cure}.")
    if document.keys() & {*QUOTE_KEYS, "extraction_text", "start"} and document.keys() & LABEL_KEYS:
        return [(record, None) for record in _rows(document)]
    return [(item, label) for label, listed in document.items() for item in _as_list(listed)]


def _as_list(listed: Any) -> Any:
    if isinstance(listed, _LISTS):
        return listed
    return [] if listed is None or listed == "" else [listed]


def _rows(columns: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """The records of a dict of lists, which is how `datasets` gives a sequence of dicts."""
    lists = [_as_list(values) for values in columns.values()]
    if len(set(map(len, lists))) > 1:
        raise SpanEvalError("the lists of this document's fields differ in length.")
    return (dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True))


def _as_record(item: Any) -> Mapping[str, Any]:
    if isinstance(item, Mapping):
        return item
    if isinstance(item, Entity):
        return item.to_dict()
    return {name: getattr(item, name) for name in _FIELDS if hasattr(item, name)}


def _lacks_offsets(item: Any) -> bool:
    record = _as_record(item)
    has_offsets = first_set(record, _START_KEYS) is not None or any(hasattr(item, key) for key in _START_KEYS[1:])
    return not has_offsets and record.get("placed") is not False and _text_in(record) is not None


def _text_in(record: Mapping[str, Any]) -> Any:
    text = first_set(record, TEXT_KEYS)
    # In {"entity": "Oslo", "type": "LOC"}, `entity` is the string and not, as in a pipeline's output, the tag.
    if text is None and sum(record.get(key) is not None for key in LABEL_KEYS) > 1:
        return record.get("entity")
    return text


def _as_mention(item: Any, label: Any) -> Mention:
    record = {"text": item} if isinstance(item, str | int | float) else _as_record(item)
    text, label = _text_in(record), first_set(record, LABEL_KEYS) or label
    if label is None or (text is None and record.get("start") is None):
        raise SpanEvalError(f"{shown(item)} is not a mention with a string and a type. {_SHAPES}.")
    if type(text) is int:  # an age or a year, in JSON
        text = str(text)
    if text is not None and not (isinstance(text, str) and text.strip()):
        raise SpanEvalError(f"the mention {shown(text)} is blank or is not a string. Quote the text, or remove it.")
    label, score = checked_type(label.value if isinstance(label, Enum) else label), first_set(record, SCORE_KEYS)
    if not isinstance(score, Real | None):
        raise SpanEvalError(f"the confidence {shown(score)} is not a number. Give a number, or leave it out.")
    if interval := record.get("char_interval"):
        ends = interval if isinstance(interval, Mapping) else vars(interval)
        return Mention(text, label, score, ends.get("start_pos"), ends.get("end_pos"), aligned=True)
    return Mention(text, label, score, record.get("start"), record.get("end"))
