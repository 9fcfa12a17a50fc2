"""From the spans in a file's records, whatever their fields are called, to the fields that adapters check."""

from collections.abc import Mapping, Sequence
from itertools import chain, repeat
from typing import Any

from spaneval.adapters.fields import Fields
from spaneval.core.entity import GROUP_KEY, first_set
from spaneval.core.exceptions import SpanEvalError, shown
from spaneval.formats.names import Names, as_offsets, as_score, found

_MENTION_KEYS = {"quote": "original_text", "label": "entity_type", "start": "start", "end": "end", "score": "score"}


def span_fields(documents: Sequence[Any], names: Names, label_names: Mapping[int, str]) -> Fields:
    """Each document is a list of objects or of triples, or an object of lists as `datasets` stores them."""
    if set(map(type, documents)) - {list} or set(map(type, chain.from_iterable(documents))) - {dict}:
        documents = [_as_objects(spans, doc, names) for doc, spans in enumerate(documents)]
    spans = list(chain.from_iterable(documents))
    present = set(chain.from_iterable(spans))

    def column(keys: Sequence[str]) -> list[Any]:
        if len(keys) == 1:
            return list(map(dict.get, spans, repeat(keys[0])))
        return [first_set(span, tuple(keys)) for span in spans] if keys else [None] * len(spans)

    def optional(*usual: str) -> list[Any] | None:
        keys = found(usual, present)
        return column(keys) if keys else None

    label_keys = found(names["label"], present)
    labels, scores = column(label_keys), optional(*names["score"])
    if list in set(map(type, labels)):
        return span_fields([_one_for_each_label(own, label_keys) for own in documents], names, label_names)
    if label_names:
        labels = [label_names.get(label, label) if type(label) is int else label for label in labels]
    if scores and set(map(type, scores)) & {str, int}:
        scores = list(map(as_score, scores))
    start, end = (as_offsets(column(found(names[role], present))) for role in ("start", "end"))
    details = scores, optional(*names["quote"]), optional("replacement_text"), optional("placed")
    return Fields(list(map(len, documents)), labels, start, end, *details, grouped=GROUP_KEY in label_keys)


def as_mentions(listed: Any, names: Names) -> Any:
    """One document's mentions, with their fields under the names that `from_mentions` knows."""
    if isinstance(listed, dict) and all(isinstance(group, list) for group in listed.values()):
        grouped = list(chain.from_iterable(listed.values()))
        # The keys of spaCy's span groups are not types.
        listed = grouped if all(isinstance(span, dict) and "label" in span for span in grouped) else listed
    return [_with_plain_names(item, names) for item in listed] if isinstance(listed, list) else listed


def _with_plain_names(mention: Any, names: Names) -> Any:
    if isinstance(mention, list) and len(mention) == 3:
        mention = _as_objects([mention], 0, names)[0]
    if not isinstance(mention, dict):
        return mention
    plain = {key: first_set(mention, tuple(found(names[role], mention))) for role, key in _MENTION_KEYS.items()}
    plain["start"], plain["end"] = as_offsets([plain["start"], plain["end"]])
    plain["score"] = as_score(plain["score"])
    return mention | {key: value for key, value in plain.items() if value is not None}


def _as_objects(spans: Any, doc: int, names: Names) -> list[dict[str, Any]]:
    if isinstance(spans, dict) and found(names["start"], spans):
        columns = {key: values for key, values in spans.items() if isinstance(values, list)}
        if len(set(map(len, columns.values()))) != 1:
            raise SpanEvalError("the fields of these spans must be lists of one length.", None, doc)
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    if not isinstance(spans, list):
        cure = "Store it as JSON, not in a string" if isinstance(spans, str) and spans else "Give [] for none"
        raise SpanEvalError(f"{shown(spans)} is not a list of spans. {cure}.", None, doc)
    start, end, label = (names[role][0] for role in ("start", "end", "label"))
    objects = []
    for entity, span in enumerate(spans):
        if isinstance(span, list) and len(span) == 3:
            label_first = isinstance(as_offsets(span[:1])[0], str)
            span = dict(zip((label, start, end) if label_first else (start, end, label), span, strict=True))
        elif not isinstance(span, dict):
            problem = f"{shown(span)} is not a span. Give an object with 'start', 'end' and 'label', or those three."
            raise SpanEvalError(problem, None, doc, entity)
        objects.append(span)
    return objects


def _one_for_each_label(spans: Sequence[dict[str, Any]], keys: Sequence[str]) -> list[dict[str, Any]]:
    """Label Studio lets one region have several labels, and writes a line end in its quote as \\n."""
    result = []
    for span in spans:
        labels = first_set(span, tuple(keys))
        if not isinstance(labels, list):
            result.append(span)
            continue
        quote, (start, end) = span.get("text"), as_offsets([span.get("start"), span.get("end")])
        if isinstance(quote, str) and type(start) is type(end) is int and len(quote) > end - start:
            span = span | {"text": quote.replace("\\n", "\n")}
        distinct = list({repr(label): label for label in labels}.values())
        result += [span | dict.fromkeys(keys, {} if isinstance(one, list) else one) for one in distinct or [None]]
    return result
