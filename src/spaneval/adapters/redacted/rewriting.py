"""Tells a redaction from an output that says something else, such as a refusal, a summary or an error."""

import re
from typing import NamedTuple

from spaneval.adapters.mentions.search import UNSPACED
from spaneval.adapters.text_alignment import key_of

MANY = 10  # outputs or words, for chance to be ruled out

_LONE_WORD = re.compile(rf"((?<!\S)[^\W\d_]+(?=[,.;:!?]?(?:\s|$))(?<!{UNSPACED})|{UNSPACED})")
_REFUSING = {"sorry", "cannot", "unable", "can", "apologize", "assist"}  # for texts that have no plain words to lose
_FAILING = {"error", "failed", "timeout", "none", "null", "nan"}


class Survival(NamedTuple):
    """What a comparison found to be left of a text in its output."""

    text: str
    output: str
    is_visible: bytearray  # for each character of the text
    keeps_a_word: bool
    n_output_words: int
    stray_words: list[str]  # in the output, and not where they stand in the text
    has_placeholders: bool

    def is_rewritten(self) -> bool:
        return self._is_unrelated() or self._has_lost_its_prose()

    def _is_unrelated(self) -> bool:
        """Whether the output is something else, such as "Server Error", and keeps no word of the text.

        A surrogate for a text that is all name and address keeps none either. It is told by the text having no plain
        words, or by both being set out in lines.
        """
        if self.keeps_a_word:
            return False
        if not self.n_output_words:
            return not self.has_placeholders
        are_in_lines = "\n" in self.text.strip() and "\n" in self.output.strip()
        return not _FAILING.isdisjoint(self.stray_words) or (bool(plain_words(self.text)) and not are_in_lines)

    def _has_lost_its_prose(self) -> bool:
        """Names and numbers make up most of what is private. Where the plain words are gone too, all is said anew."""
        strays = set(self.stray_words)
        if strays & _REFUSING and 2 * len(self.stray_words) > self.n_output_words:
            return True
        if len(strays) >= MANY and self._has_other_vocabulary():
            return True
        n_new = sum(key_of(word[1]) in strays for word in plain_words(self.output)) if strays else 0
        if n_new < 2 and (strays or self.has_placeholders):
            return False
        plain = plain_words(self.text)
        n_lost = sum(not self.is_visible[word.start(1)] for word in plain)
        return n_lost >= max(0.7 * len(plain), 3 if n_new else 4)

    def _has_other_vocabulary(self) -> bool:
        """Any two long texts share their commonest words, so here each word counts once."""
        ours, theirs = ({word[1] for word in plain_words(own)} for own in (self.text, self.output))
        return min(len(ours - theirs), len(theirs - ours)) >= max(2 * MANY, len(ours) / 2)


def is_word(key: str) -> bool:
    return key[:1].isalnum()


def plain_words(text: str) -> list[re.Match[str]]:
    """Those in lower case that stand by themselves, and not in an address or a link."""
    return [word for word in _LONE_WORD.finditer(text) if word[1] == word[1].lower()]
