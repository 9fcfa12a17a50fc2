"""Signs in the records themselves that offsets without quotes count something other than characters."""

import re
from collections.abc import Iterator, Sequence
from itertools import compress, filterfalse, islice
from typing import Any

import numpy as np

from spaneval.core.exceptions import short_repr
from spaneval.core.spans import Spans

MAX_EXAMINED = 1000  # spans
_ASTRAL = re.compile("[\U00010000-\U0010ffff]")


def may_count_tokens(spans: Spans, texts: Sequence[str], tokens: Sequence[Any]) -> str | None:
    """A warning, where every span lies within its tokens and most of them cut words as characters."""
    n_tokens = np.array([len(own) if isinstance(own, list) else 0 for own in tokens], dtype=np.int64)
    if not len(spans) or (spans.end > n_tokens[spans.doc]).any():
        return None
    rows = list(islice(zip(spans.doc.tolist(), spans.start.tolist(), spans.end.tolist(), strict=True), MAX_EXAMINED))
    # Where each character is a token, as in Chinese, the two units agree.
    cut = [
        texts[doc][start:end]
        for doc, start, end in rows
        if n_tokens[doc] < len(texts[doc]) and not _fits_words(texts[doc], start, end)
    ]
    if 2 * len(cut) <= len(rows):
        return None
    return (
        f"the offsets are read as characters, where they cut words ({short_repr(cut[0])}), and all of them would fit "
        "the tokens. If they count tokens, set `offset_unit='tokens'`."
    )


def may_count_utf16(spans: Spans, texts: Sequence[str]) -> str | None:
    """A warning, where the spans after an emoji fit words better in UTF-16, which doccano and JavaScript count."""
    examples, balance = [], 0
    for text, start, end in islice(_after_astral(spans, texts), MAX_EXAMINED):
        units = text.encode("utf-16-le", "surrogatepass")
        first, last = (len(units[: 2 * at].decode("utf-16-le", "surrogatepass")) for at in (start, end))
        gain = (2 * end <= len(units) and _fits_words(text, first, last)) - _fits_words(text, start, end)
        balance += gain
        if gain > 0:
            examples.append((text[first:last], text[start:end]))
    if balance <= 0:
        return None
    right, wrong = map(short_repr, examples[0])
    return (
        f"spans after an emoji fit words only as UTF-16 offsets, which doccano writes: {right}, not {wrong}. They are "
        "read as characters. Set `offset_unit='utf-16'` for this file."
    )


def _after_astral(spans: Spans, texts: Sequence[str]) -> Iterator[tuple[str, int, int]]:
    """The spans that end after a character that is two units in UTF-16."""
    wide = "".join(filterfalse(str.isascii, texts))
    if len(wide.encode("utf-16-le", "surrogatepass")) == 2 * len(wide):
        return
    bounds = spans.doc.searchsorted(np.arange(len(texts) + 1))
    for doc in compress(range(len(texts)), np.diff(bounds).tolist()):
        if not texts[doc].isascii() and (astral := _ASTRAL.search(texts[doc])):
            own = slice(bounds[doc], bounds[doc + 1])
            rows = zip(spans.start[own].tolist(), spans.end[own].tolist(), strict=True)
            yield from ((texts[doc], start, end) for start, end in rows if end > astral.start())


def _fits_words(text: str, start: int, end: int) -> bool:
    covered = text[start:end]
    cuts_a_word = any(0 < at < len(text) and text[at - 1 : at + 1].isalnum() for at in (start, end))
    return len(covered) == end - start and covered == covered.strip() and not cuts_a_word
