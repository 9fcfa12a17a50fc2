"""The places where a string stands in a text: as it is, in another case and spacing, inside a word, or nearly."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from typing import TypeAlias

Place: TypeAlias = tuple[int, int]

# Scripts whose words, or whose particles, are not set off by spaces: Thai, Lao, Tibetan, Myanmar, Khmer, CJK, Hangul.
_UNSPACED = re.compile(
    "[\u0e00-\u109f\u1100-\u11ff\u1780-\u17ff\u2e80-\u9fff\uac00-\ud7ff\uf900-\ufaff\uff66-\uffdc\U00020000-\U000323af]"
)
_PLAIN = str.maketrans("‘’“”‐‑–—", "''\"\"----")


def folded(text: str) -> str:
    """A string without its case, white space, style of quotes and dashes, and composition of accents."""
    return "".join(map(_folded_character, text))


class Search:
    """Finds strings in one text. Each method gives places that do not overlap, from left to right."""

    def __init__(self, text: str, min_similarity: float | None) -> None:
        self.text, self.min_similarity = text, min_similarity

    def exact(self, string: str) -> list[Place]:
        """The string itself, as whole words."""
        return _apart(filter(self._is_whole, _find_all(string, self.text)))

    def loose(self, string: str) -> list[Place]:
        """Whole words that differ from the string in case and white space at most."""
        places = map(self._unfolded, _find_all(folded(string), self._folded))
        return _apart(place for place in places if place and self._is_whole(place))

    def last_resort(self, string: str) -> list[Place]:
        """For a string that is nowhere as whole words: inside a word, or else the words most like it, if asked for."""
        if self.exact(string) or self.loose(string):
            return []
        return _apart(_find_all(string, self.text)) or self._most_alike(folded(string))

    def _most_alike(self, key: str) -> list[Place]:
        if self.min_similarity is None:
            return []
        from rapidfuzz import distance, process

        # A run of words that is much shorter or longer than the string cannot be alike enough.
        stretch, edges = (2 - self.min_similarity) / self.min_similarity, self._word_edges
        shortest, longest = max(int(len(key) / stretch), 1), len(key) * stretch + 1
        runs = [
            (start, end)
            for start in edges
            for end in edges[bisect_left(edges, start + shortest) : bisect_right(edges, start + longest)]
        ]
        strings = (self._folded[start:end] for start, end in runs)
        # rapidfuzz's own cut-off can round away a similarity that is exactly at the threshold.
        scored = process.extract_iter(key, strings, scorer=distance.Indel.normalized_similarity)
        alike = [(score, runs[index]) for _, score, index in scored if score >= self.min_similarity - 1e-9]
        best = max((score for score, _ in alike), default=None)
        return _apart(filter(None, (self._unfolded(run) for score, run in alike if score == best)))

    def _is_whole(self, place: Place) -> bool:
        return self._is_word_edge(place[0]) and self._is_word_edge(place[1])

    def _is_word_edge(self, offset: int) -> bool:
        if offset in (0, len(self.text)):
            return True
        before, after = self.text[offset - 1], self.text[offset]
        return not (_joins_words(after) and (_joins_words(before) or _is_mark(after)))

    @cached_property
    def _folded(self) -> str:
        return folded(self.text)

    @cached_property
    def _origin(self) -> list[int]:
        """For each folded character, the offset of the one that it came from; and then -1."""
        return [*(offset for offset, character in enumerate(self.text) for _ in _folded_character(character)), -1]

    @cached_property
    def _word_edges(self) -> list[int]:
        origin = self._origin
        starts = (at for at in range(len(self._folded)) if origin[at] != origin[at - 1])
        return [*(at for at in starts if self._is_word_edge(origin[at])), len(self._folded)]

    def _unfolded(self, place: Place) -> Place | None:
        """A place in the folded text as one in the text. None if it splits a character, such as the ss of ß."""
        start, end, origin = *place, self._origin
        if origin[start] == origin[start - 1] or origin[end] == origin[end - 1]:
            return None
        return origin[start], origin[end - 1] + 1


def _find_all(string: str, text: str) -> Iterator[Place]:
    start = text.find(string)
    while start >= 0:
        yield start, start + len(string)
        start = text.find(string, start + 1)


def _apart(places: Iterable[Place]) -> list[Place]:
    kept: list[Place] = []
    for place in places:
        if not kept or kept[-1][1] <= place[0]:
            kept.append(place)
    return kept


@lru_cache(maxsize=2**14)
def _folded_character(character: str) -> str:
    return "" if character.isspace() else unicodedata.normalize("NFD", character.casefold()).translate(_PLAIN)


@lru_cache(maxsize=2**14)
def _joins_words(character: str) -> bool:
    return _is_mark(character) or (character.isalnum() and not _UNSPACED.match(character))


def _is_mark(character: str) -> bool:
    """Whether it is an accent or a vowel sign that belongs to the letter before it. An emoji's selector is neither."""
    return unicodedata.category(character) in ("Mn", "Mc") and character != "\ufe0f"
