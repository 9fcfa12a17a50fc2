"""What our own JSON Lines keep beyond ids, texts and spans, so that documents read back whole."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from spaneval.adapters.documents import Documents
from spaneval.adapters.options import CHARACTERS, TOKENS
from spaneval.adapters.tags.decoder import Decoded
from spaneval.adapters.tags.reader import join_tokens
from spaneval.adapters.tags.tokenized import Tokenized
from spaneval.core.arrays import bounds_of
from spaneval.core.exceptions import SpanEvalError, located, short_repr
from spaneval.formats.records.shapes import VERSION, VERSION_KEY
from spaneval.support.versions import check_version


def details(documents: Documents) -> Iterator[dict[str, Any]]:
    """The further fields of each document. Every line has them all, so that lines can be cut and joined."""
    shared: dict[str, Any] = {"unit": documents.unit or CHARACTERS}
    if documents.settings:
        shared["settings"] = dict(documents.settings)
    tokenized = documents.tokenized
    repaired = tokenized.decoded.repaired if tokenized else np.zeros(documents.repairs, dtype=np.int64)
    repairs = np.bincount(repaired, minlength=len(documents)).tolist()
    tokens = documents.joined_tokens
    for doc in range(len(documents)):
        own = {"tokens": tokens[doc]} if tokens else {}
        yield own | shared | ({"repairs": repairs[doc]} if len(repaired) else {}) | {VERSION_KEY: VERSION}


def check_version_of(record: dict[str, Any], default: int | None = VERSION) -> None:
    check_version(record.get(VERSION_KEY, default), VERSION, "this line")


def restored(documents: Documents, records: Sequence[dict[str, Any]], first: dict[str, Any]) -> Documents:
    """The documents with the details that `write` gave their records. `first` is the file's first record."""
    unit, settings = first.get("unit", CHARACTERS), first.get("settings") or {}
    for doc, record in enumerate(records):
        if record.get(VERSION_KEY) != VERSION:
            with located(document=doc):
                check_version_of(record, default=None)
        if (record.get("unit", CHARACTERS), record.get("settings") or {}) != (unit, settings):
            raise SpanEvalError("this line's unit or settings differ from the first's. Keep runs apart.", None, doc)
        if type(record.get("repairs") or 0) is not int or not 0 <= (record.get("repairs") or 0) < 2**24:
            raise SpanEvalError(f"repairs={short_repr(record['repairs'])} is not a count.", None, doc)
    if unit not in (CHARACTERS, TOKENS) or not isinstance(settings, dict) or set(map(type, settings.values())) - {str}:
        raise SpanEvalError(
            f"write() never gives the unit {short_repr(unit)} with the settings {short_repr(settings)}.", None, 0
        )
    repairs = [record.get("repairs") or 0 for record in records]
    tokenized = _on_tokens(documents, [record.get("tokens") for record in records], repairs)
    return replace(documents, unit=unit, settings=settings, repairs=sum(repairs), tokenized=tokenized)


def _on_tokens(documents: Documents, tokens: list[Any], repairs: list[int]) -> Tokenized | None:
    """What lets the documents line up with a column file again; None if an edit took the spans off their tokens."""
    if set(map(type, tokens)) != {list}:
        return None
    spans, bounds = documents.spans, bounds_of(list(map(len, tokens)))
    texts, offsets = join_tokens(tokens, bounds)
    if texts != documents.texts:
        return None
    # With the texts laid end to end, one search finds every span's tokens.
    shift = bounds_of([len(text) + 1 for text in texts])
    starts, ends = (edges + shift[:-1].repeat(np.diff(bounds)) for edges in (offsets.start, offsets.end))
    start, end = spans.start + shift[spans.doc], spans.end + shift[spans.doc]
    if not spans.is_plain or not (np.isin(start, starts).all() and np.isin(end, ends).all()):
        return None
    base = bounds[spans.doc]
    if (end >= shift[spans.doc + 1]).any():
        return None
    on_tokens = replace(spans, start=starts.searchsorted(start) - base, end=ends.searchsorted(end) + 1 - base)
    return Tokenized(bounds, Decoded(on_tokens, np.arange(len(texts)).repeat(repairs)), offsets)
