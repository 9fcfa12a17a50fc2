"""Lining a text up with a changed copy of it, word by word. A diff of characters would find stray letters alike."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from spaneval.adapters.mentions.search import UNSPACED

_LETTER = rf"(?:(?!{UNSPACED})[^\W_]|[\u0300-\u036f\u064b-\u065f\u0900-\u0963\u0981-\u0dff])"
TOKEN = re.compile(rf"[a-zA-Z0-9]++(?!{_LETTER})|{_LETTER}++|\S")  # a word, or any other character alone


class Tokens(NamedTuple):
    """The words and marks of a text. `keys` are what is compared, without case and without composed accents."""

    keys: list[str]
    places: list[tuple[int, int]]


class Run(NamedTuple):
    """Tokens that two texts have in a row: the index of the first in each, and their number."""

    original: int
    copy: int
    length: int


def tokens_of(text: str, pattern: re.Pattern[str] = TOKEN) -> Tokens:
    places = [match.span() for match in pattern.finditer(text)]
    return Tokens([key_of(text[start:end]) for start, end in places], places)


def key_of(token: str) -> str:
    return token.lower() if token.isascii() else unicodedata.normalize("NFKC", token).casefold()


def shared_runs(original: Sequence[str], copy: Sequence[str]) -> Iterator[Run]:
    """The runs of tokens that stay as they are when the fewest edits turn the original into the copy."""
    from rapidfuzz.distance import Levenshtein

    code_of: dict[str, int] = {}
    ours, theirs = ([code_of.setdefault(key, len(code_of)) for key in keys] for keys in (original, copy))
    # The hint keeps the search in a band around the diagonal, which is widened only as far as it must be.
    edits = Levenshtein.editops(ours, theirs, score_hint=max(abs(len(ours) - len(theirs)), 32))
    return (Run(*block) for block in edits.as_matching_blocks() if block.size)
