"""From whatever a user passes as one side to documents."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from spaneval.adapters.arrow import as_arrow, fields_from_arrow
from spaneval.adapters.documents import CHARACTERS, TOKENS, Documents
from spaneval.adapters.fields import Fields
from spaneval.adapters.labels import label_names
from spaneval.adapters.offsets import OFFSET_UNITS, check_against_texts, to_code_points, trimmed
from spaneval.adapters.pipeline import from_tagged_tokens, is_tagged_token
from spaneval.adapters.records import as_lists, fields_of, is_span
from spaneval.adapters.tag_column import TagColumn
from spaneval.adapters.tag_decoder import Decoding
from spaneval.adapters.tags import as_rows, tag_column
from spaneval.adapters.tokenized import Tokenized
from spaneval.core.entity import Entity
from spaneval.core.exceptions import SpanEvalError, check_choice, shown

LENIENT = Decoding()


def to_entities(spans: Any, *, labels: Any = None) -> list[Entity]:
    """One document's spans, in any form that `evaluate` takes, as `Entity` objects.

    >>> to_entities([{"label": "PER", "start": 0, "end": 4}]) == [Entity("PER", 0, 4)]
    True
    """
    return to_documents([spans], labels=labels)[0]


def to_documents(
    documents: Any,
    *,
    texts: Any = None,
    ids: Any = None,
    labels: Any = None,
    offset_unit: str = "characters",
    inclusive_end: bool = False,
    trim: bool = False,
) -> Documents:
    """Check a list of documents, each a list of spans in any form that `evaluate` takes, and hold it as columns.

    `offset_unit` ("utf-16" or "bytes") and `inclusive_end` say how the given offsets count; the result is always in
    code points, end exclusive. `trim` takes white space off the edges of spans. All but `inclusive_end` need `texts`.
    """
    check_choice("offset_unit", offset_unit, OFFSET_UNITS)
    result = as_documents(documents, labels, inclusive_end=inclusive_end, many=True)
    if ids is not None:
        result = replace(result, ids=_as_ids(ids, len(result)))
    if texts is not None:
        result = replace(result, texts=as_texts(texts, result))
    if offset_unit != CHARACTERS or trim:
        if result.texts is None:
            raise SpanEvalError("`offset_unit` and `trim` need the texts. Pass `texts`.")
        spans = to_code_points(result.spans, result.texts, offset_unit)
        result = replace(result, spans=trimmed(spans, result.texts) if trim else spans, tokenized=None)
        result.settings = {**result.settings, "trim": "yes"} if trim else result.settings
    if result.texts is not None:
        check_against_texts(result.spans, result.texts)
    return result


def as_documents(
    side: Any,
    labels: Any = None,
    decoding: Decoding = LENIENT,
    gold: Documents | None = None,
    *,
    inclusive_end: bool = False,
    many: bool = False,
) -> Documents:
    """One side of an evaluation. Tags skip what `gold` skips. With `many`, `[]` is no documents, not an empty one."""
    content = side if isinstance(side, Documents) else _content(side, labels, decoding, many)
    if isinstance(content, tuple):
        fields, names = content
        spans = fields.checked(label_names(names), inclusive_end)
        return Documents(spans, unit=CHARACTERS if len(spans) else None)
    if inclusive_end:
        raise SpanEvalError("`inclusive_end` is for spans given by their offsets. These are already exclusive.")
    if isinstance(content, TagColumn):
        if gold and gold.tokenized and np.array_equal(gold.tokenized.bounds, content.bounds):
            content = replace(content, kept=gold.tokenized.kept)
        return Documents.on_tokens(Tokenized.from_layers([content], decoding))
    return content if decoding is LENIENT else _under(content, decoding)


def as_texts(texts: Any, documents: Documents) -> Sequence[str]:
    """One text for each of the documents."""
    if documents.unit == TOKENS:
        raise SpanEvalError(
            "bare tags are in token positions, which `texts` do not fit. Use from_tags(tags, tokens=...)."
        )
    listed = [texts] if isinstance(texts, str) else list(as_rows(texts))
    if len(listed) != len(documents):
        raise SpanEvalError(f"there are {len(documents):,} documents and {len(listed):,} texts. Give one for each.")
    if not set(map(type, listed)) <= {str, np.str_}:
        for doc, text in enumerate(listed):
            if not isinstance(text, str):
                raise SpanEvalError(f"{shown(text)} is not a string.", "texts", doc)
    return listed


def _content(side: Any, labels: Any, decoding: Decoding, many: bool) -> TagColumn | Documents | tuple[Fields, Any]:
    arrow = None if type(side) is list else as_arrow(side)
    if arrow:
        return (
            tag_column(side, labels) if arrow.holds_tags else (fields_from_arrow(arrow.array), arrow.labels or labels)
        )
    is_one = hasattr(side, "ents") or (isinstance(side, Mapping) and not is_span(side))
    rows = [side] if is_one else as_rows(side)
    if isinstance(rows, np.ndarray) and rows.dtype != object:
        return tag_column(rows, labels)
    if not many and (not len(rows) or is_span(rows[0])):
        rows = [list(rows)]
    elif len(rows) and isinstance(rows[0], str | int | np.integer):
        raise SpanEvalError(f"{shown(rows[0])} is not a document. Tags come as a list of documents: [['B-PER', 'O']].")
    documents = as_lists(rows)
    first = next((document[0] for document in documents if document), None)
    if isinstance(first, str | int | float | np.generic):
        return tag_column(documents, labels)
    if is_tagged_token(first):
        return from_tagged_tokens(documents, decoding)
    return fields_of(documents), labels


def _under(documents: Documents, decoding: Decoding) -> Documents:
    """Documents that were decoded before, as they are under the decoding that is asked for now."""
    tokenized = documents.tokenized
    if tokenized and tokenized.decoding and decoding not in (LENIENT, tokenized.decoding):
        return documents.retokenized(tokenized.decoded_again(decoding, tokenized.kept))
    if decoding.repair not in ("conlleval", documents.settings.get("repair")) and documents.repairs:
        raise SpanEvalError("these tags were decoded with another `repair`. Set it where they are read or converted.")
    return documents


def _as_ids(ids: Any, n_docs: int) -> list[str | int]:
    listed = [value.item() if isinstance(value, np.generic) else value for value in as_rows(ids)]
    if len(listed) != n_docs:
        raise SpanEvalError(f"there are {n_docs:,} documents and {len(listed):,} ids. Give one for each.")
    for doc, value in enumerate(listed):
        if type(value) not in (str, int):
            raise SpanEvalError(f"{shown(value)} is not a string or an integer.", "ids", doc)
    return listed
