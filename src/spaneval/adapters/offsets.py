"""Offsets against their texts: checking them, converting other units, and trimming white space."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

import numpy as np

from spaneval.core.exceptions import shown, warn
from spaneval.core.spans import Spans

OFFSET_UNITS = {"characters": None, "utf-16": "utf-16-le", "bytes": "utf-8"}


def check_against_texts(spans: Spans, texts: Sequence[str]) -> None:
    """Refuse a span that is past its text or whose quote differs from it, naming the likely cause."""
    wrong = spans.end > np.fromiter(map(len, texts), np.int64, len(texts))[spans.doc]
    if spans.quote is not None:
        rows = zip(spans.doc.tolist(), spans.start.tolist(), spans.end.tolist(), spans.quote.tolist(), strict=True)
        differs = [bool(quote) and start >= 0 and texts[doc][start:end] != quote for doc, start, end, quote in rows]
        wrong |= np.array(differs, dtype=bool)
    if wrong.any():
        index = int(wrong.argmax())
        quote = None if spans.quote is None else spans.quote[index]
        start, end = int(spans.start[index]), int(spans.end[index])
        raise spans.error_at(index, mismatch(texts[spans.doc[index]], start, end, quote))


def check_against_quotes(spans: Spans, side: str) -> None:
    """Without texts, only its length can be held against a quote."""
    if spans.quote is not None:
        lengths = zip(spans.quote.tolist(), spans.length.tolist(), strict=True)
        if {len(quote) - length for quote, length in lengths if quote} == {1}:
            warn(f"each quote in the {side} is one character longer than its span. See `inclusive_end`.")


def mismatch(text: str, start: int, end: int, quote: str | None) -> str:
    """What is wrong with a span that does not fit its text, and the likely cause."""
    if end > len(text):
        found = f"end={end} is past the end of the text ({len(text)} characters)."
    else:
        found = f"the span quotes {shown(quote)}, but the text at {start}:{end} is {shown(text[start:end])}."
    cure = "when you read or convert them"
    readings = [
        (text[start : end + 1], f"The ends look inclusive: set `inclusive_end` {cure}."),
        (_cut(text, start, end, "utf-16-le"), f"These look like UTF-16 offsets: set `offset_unit` to 'utf-16' {cure}."),
        (_cut(text, start, end, "utf-8"), f"These look like byte offsets: set `offset_unit` to 'bytes' {cure}."),
        (text.replace("\r\n", "\n")[start:end], "The offsets count a CRLF as one character: give the text LF ends."),
        (text.replace("\n", "\r\n")[start:end], "The offsets count a line end as two: give the text CRLF line ends."),
        (text.removeprefix("\ufeff")[start:end], "The offsets do not count the text's byte-order mark: remove it."),
        (
            text[max(start - 1, 0) : end - 1],
            "The offsets count from 1, or count a byte-order mark that the text lacks.",
        ),
        (text[start:end].strip(), f"The spans have white space at their edges: set `trim` {cure}."),
    ]
    unknown = "Check that this is the right text, and that the offsets count characters, not bytes or UTF-16 units."
    if quote and quote in text:
        unknown = "The quote stands elsewhere in the text. If a model gave the offsets, `repair_offsets` moves them."
    return f"{found} {next((cause for reading, cause in readings if reading == quote), unknown)}"


def to_code_points(spans: Spans, texts: Sequence[str], unit: str) -> Spans:
    """Convert UTF-16 or byte offsets. An offset in the middle of a character, or past the text, is an error."""
    encoding = OFFSET_UNITS[unit]
    if encoding is None:
        return spans
    starts, ends = spans.start.tolist(), spans.end.tolist()
    edges: list[int] = []
    edges_doc = -1
    for index, doc in enumerate(spans.doc.tolist()):
        if starts[index] < 0 or texts[doc].isascii():
            continue
        if doc != edges_doc:
            edges, edges_doc = [0, *accumulate(_units(character, encoding) for character in texts[doc])], doc
        for offsets in (starts, ends):
            converted = bisect_left(edges, offsets[index])
            if converted == len(edges) or edges[converted] != offsets[index]:
                where = "past the end of the text" if converted == len(edges) else "inside a character"
                raise spans.error_at(index, f"as {unit}, the offset {offsets[index]} is {where}. Check `offset_unit`.")
            offsets[index] = converted
    return replace(spans, start=np.array(starts, dtype=np.int64), end=np.array(ends, dtype=np.int64))


def trimmed(spans: Spans, texts: Sequence[str]) -> Spans:
    """Spans without white space at their edges. One of white space alone, or past its text, stays as it is."""
    starts, ends = spans.start.tolist(), spans.end.tolist()
    quotes = None if spans.quote is None else spans.quote.copy()
    for index, doc in enumerate(spans.doc.tolist()):
        covered = texts[doc][starts[index] : ends[index]]
        if covered.strip() and ends[index] <= len(texts[doc]):
            starts[index] += len(covered) - len(covered.lstrip())
            ends[index] -= len(covered) - len(covered.rstrip())
            if quotes is not None and quotes[index]:
                quotes[index] = quotes[index].strip()
    return replace(spans, start=np.array(starts, dtype=np.int64), end=np.array(ends, dtype=np.int64), quote=quotes)


def _units(character: str, encoding: str) -> int:
    return len(character.encode(encoding, "surrogatepass")) // len(" ".encode(encoding))


def _cut(text: str, start: int, end: int, encoding: str) -> str:
    size = len(" ".encode(encoding))
    return text.encode(encoding, "surrogatepass")[start * size : end * size].decode(encoding, "replace")
