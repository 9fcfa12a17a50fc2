"""Which characters of a text survive in its redacted copy.

Long runs of unchanged words anchor the two texts, and each gap between anchors is then judged by itself. A word that
may have survived counts as visible.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby, pairwise

from spaneval.adapters.documents import CUT_SHORT, READ, REWRITTEN
from spaneval.adapters.redacted.masks import PLACEHOLDER, Mask, Output, joined, type_of
from spaneval.adapters.redacted.rewriting import Survival, is_word, plain_words
from spaneval.adapters.text_alignment import TOKEN, Run, key_of, shared_runs, tokens_of
from spaneval.core.entity import NO_TYPE

ANCHOR = 4  # tokens in a row that are taken to be in their right place
LONGEST_MASK = 40  # words. Where more are gone in one stretch, the output has left them out.
LONGEST_LAST_MASK = 8  # the same for the end of the text, where a cut is likelier than a mask
MIN_PART = 4  # characters, for a word to count as visible in another word or in another place


class TextComparison:
    """One text and its output. In the output, a placeholder is a single token."""

    def __init__(self, output: str, text: str) -> None:
        self.text, self.output = text, output
        self.keys, self.places = tokens_of(text)
        self.new_keys: list[str] = []
        self.new_places: list[tuple[int, int]] = []
        self.placeholders: dict[int, str] = {}
        self._read_output()
        self.is_visible = bytearray(b"\1" * len(text))
        self.stretches: list[Mask] = []  # what each replacement stands for, including any of it that is visible
        self.stray_words: list[str] = []  # in the output, and not where they stand in the text
        self.state = READ

    def masks(self) -> Output:
        anchors = [run for run in shared_runs(self.keys, self.new_keys) if run.length >= ANCHOR]
        for gap in self._gaps(anchors, range(len(self.keys)), range(len(self.new_keys))):
            self._judge(*gap)
        self._show_moved_words()
        if self.state == REWRITTEN or self._survival().is_rewritten():
            return Output([], REWRITTEN)
        masks = []
        for name, start, end in self.stretches:
            for hidden in re.finditer(b"\0+", self.is_visible[start:end]):
                part = self.text[start + hidden.start() : start + hidden.end()]
                first = start + hidden.start() + len(part) - len(part.lstrip())
                masks += [Mask(name, first, first + len(part.strip()))] if part.strip() else []
        hides_prose = any(plain_words(self.text[start:end]) for _, start, end in masks)
        return Output(joined(masks, self.text), self.state, hides_prose or bool(self.stray_words))

    def _survival(self) -> Survival:
        words = (start for key, (start, _) in zip(self.keys, self.places, strict=True) if is_word(key))
        return Survival(
            self.text,
            self.output,
            self.is_visible,
            keeps_a_word=any(self.is_visible[start] for start in words),
            n_output_words=sum(map(is_word, self.new_keys)),
            stray_words=self.stray_words,
            has_placeholders=bool(self.placeholders),
        )

    def _read_output(self) -> None:
        """What the text itself has, such as [1] or a bullet, is no placeholder."""
        in_text, done = set(PLACEHOLDER.findall(self.text)), 0
        matches = [match for match in PLACEHOLDER.finditer(self.output) if match[0] not in in_text]
        for match in [*matches, None]:
            for token in TOKEN.finditer(self.output, done, match.start() if match else len(self.output)):
                self.new_keys.append(key_of(token[0]))
                self.new_places.append(token.span())
            if match:
                self.placeholders[len(self.new_keys)], done = match[0], match.end()
                self.new_keys.append("")
                self.new_places.append(match.span())

    def _gaps(self, anchors: list[Run], old: range, new: range) -> Iterator[tuple[range, range]]:
        """The tokens of both between each two anchors, without those that go on unchanged from either."""
        ours, theirs = self.keys, self.new_keys
        for before, after in pairwise([Run(old.start, new.start, 0), *anchors, Run(old.stop, new.stop, 0)]):
            a, b, a_end, b_end = (
                before.original + before.length,
                before.copy + before.length,
                after.original,
                after.copy,
            )
            while a < a_end and b < b_end and ours[a] == theirs[b]:
                a, b = a + 1, b + 1
            while a < a_end and b < b_end and ours[a_end - 1] == theirs[b_end - 1]:
                a_end, b_end = a_end - 1, b_end - 1
            if a < a_end or b < b_end:
                yield range(a, a_end), range(b, b_end)

    def _lone_words(self, old: range, new: range) -> list[Run]:
        """Words that each side of a gap has just once are anchors too, as far as they are in order."""
        ours, theirs = self.keys[old.start : old.stop], self.new_keys[new.start : new.stop]
        lone = {key for key, count in (Counter(ours) + Counter(theirs)).items() if count == 2 and is_word(key)}
        place = {key: at for at, key in zip(old, ours, strict=True) if key in lone}
        runs = [Run(place[key], at, 1) for at, key in zip(new, theirs, strict=True) if key in place]
        return runs if runs == sorted(runs) else []

    def _judge(self, old: range, new: range, may_split: bool = True) -> None:
        """Hide the tokens of a gap, except those that the output's part of it may have kept."""
        groups = [(is_mark, list(own)) for is_mark, own in groupby(new, self.placeholders.__contains__)]
        islands = [own for is_mark, own in groups if not is_mark]
        first_places = self._embedding(old, groups, 1)
        last_places = first_places and self._embedding(old, groups, -1)
        if first_places is None and may_split and (anchors := self._lone_words(old, new)):
            for gap in self._gaps(anchors, old, new):
                self._judge(*gap, may_split=False)
            return
        if not old or self._is_left_out(old, new):
            self.stray_words += [self.new_keys[at] for own in islands for at in own]
            return
        self._show(old[0], old[-1], False)
        if first_places is None or last_places is None:
            self._judge_loosely(old, new)
            self._name(old, [self.placeholders[at] for at in new if at in self.placeholders])
        else:
            for island, first, last in zip(islands, first_places, last_places, strict=True):
                self._show_island(island, first, last)
            edges = [
                old.start,
                *(edge for own, at in zip(islands, first_places, strict=True) for edge in (at, at + len(own))),
                old.stop,
            ]
            marks = iter([self.placeholders[at] for at in own] for is_mark, own in groups if is_mark)
            for at, (start, stop) in enumerate(pairwise(edges)):
                if start < stop:
                    self._name(range(start, stop), [] if at % 2 else next(marks, []))
        if not new:
            self._show_either_of_two(old)
        self._show_words_in_placeholders(old, new)

    def _embedding(self, old: range, groups: list[tuple[bool, list[int]]], step: int) -> list[int] | None:
        """Where the tokens between placeholders stand in the text at the earliest or, with a step of -1, the latest."""
        keys, found, at = self.keys[old.start : old.stop][::step], [], 0
        for index, (is_mark, own) in enumerate(groups[::step]):
            wanted = [self.new_keys[token] for token in own][::step]
            # Tokens at the edge of a gap differ from the text, or the gap would not begin there.
            if not is_mark and index in (0, len(groups) - 1):
                return None
            while not is_mark and at < len(keys) and keys[at : at + len(wanted)] != wanted:
                at += 1
            found += [] if is_mark else [old.start + at if step > 0 else old.stop - at - len(wanted)]
            at += 1 if is_mark else len(wanted)
            if at > len(keys):
                return None
        return found[::step]

    def _show_island(self, island: list[int], first: int, last: int) -> None:
        """Words are visible wherever they could stand. A comma that could be any of several tells nothing of any."""
        wanted = [self.new_keys[at] for at in island]
        if first == last or any(map(is_word, wanted)):
            for at in range(first, last + 1):
                if self.keys[at : at + len(wanted)] == wanted:
                    self._show(at, at + len(wanted) - 1)

    def _judge_loosely(self, old: range, new: range) -> None:
        """For surrogates, deletions and words that are partly masked, where only single tokens can be told again."""
        places = defaultdict(list)
        for at in old:
            places[self.keys[at]].append(at)
        counts = Counter(self.new_keys[at] for at in new)
        for at in new:
            key = self.new_keys[at]
            is_certain = counts[key] == len(places.get(key, ())) and not self._is_inside_a_word(at)
            if key in places and (is_word(key) or is_certain):
                for own in places.pop(key):
                    self._show(own, own)
            elif is_word(key) and counts[key]:
                self.stray_words.append(key)
                self._show_part(at, old)

    def _is_inside_a_word(self, at: int) -> bool:
        """As the slash is in a surrogate's 01/02, which is no more the original's than its digits are."""
        neighbours = [own for own in (at - 1, at + 1) if self._touches(at, own)]
        return len(neighbours) == 2 and not any(own in self.placeholders for own in neighbours)

    def _touches(self, at: int, other: int) -> bool:
        first, second = sorted((at, other))
        return first >= 0 and second < len(self.new_keys) and self.new_places[first][1] == self.new_places[second][0]

    def _show_part(self, at: int, old: range) -> None:
        """The 1234 of ****1234, or a word that is cut short or that stands inside a longer one."""
        word = self.output[slice(*self.new_places[at])].lower()
        after, before = (own in self.placeholders and self._touches(at, own) for own in (at - 1, at + 1))
        for start, end in map(self.places.__getitem__, old if len(old) <= 10 * LONGEST_MASK else ()):
            own = self.text[start:end].lower()
            if len(own) >= MIN_PART and own in word:
                self.is_visible[start:end] = b"\1" * (end - start)
            elif (after or before or len(word) >= MIN_PART) and word in own:
                for offset in (match.start() for match in re.finditer(f"(?={re.escape(word)})", own)):
                    opens, closes = offset == 0, offset + len(word) == len(own)
                    if (after and before) or (opens and not after) or (closes and not before):
                        stop = min(start + offset + len(word), end)
                        self.is_visible[start + offset : stop] = b"\1" * len(range(start + offset, stop))

    def _show_either_of_two(self, old: range) -> None:
        """Where "Ann Ann" has become "Ann", either may be the one that is left."""
        for inside, step, outside in ((old[0], 1, old.stop), (old[-1], -1, old.start - 1)):
            while inside in old and 0 <= outside < len(self.keys) and self.keys[inside] == self.keys[outside]:
                if is_word(self.keys[inside]):
                    self._show(inside, inside)
                inside, outside = inside + step, outside + step

    def _show_words_in_placeholders(self, old: range, new: range) -> None:
        """[Ann Lee] hides nothing. Nor does [ANN_LEE], though [HOSPITAL] may well replace a Hospital Real."""
        for name in {type_of(self.placeholders[at]) for at in new if at in self.placeholders}:
            spelled = name.lower().replace("_", " ").split()
            for at in old if len(spelled) > 1 or len(old) == 1 else ():
                if self.keys[at : at + len(spelled)] == spelled:
                    self._show(at, at + len(spelled) - 1)
        words = {
            word
            for at in new
            for word in TOKEN.findall(self.placeholders.get(at, ""))
            if word[0].isalpha() or len(word) >= MIN_PART
        }
        for at in old if words else ():
            if self.text[slice(*self.places[at])] in words:
                self._show(at, at)

    def _show_moved_words(self) -> None:
        moved = {word for word in self.stray_words if len(word) >= MIN_PART - 1 and is_word(word)}
        for at, key in enumerate(self.keys if moved else ()):
            if key in moved:
                self._show(at, at)

    def _is_left_out(self, old: range, new: range) -> bool:
        """Whether a gap is more than a mask can explain. That decides the state of the whole output."""
        n_words, is_last = sum(is_word(self.keys[at]) for at in old), old.stop == len(self.keys)
        if is_last and self._is_cut(old, new, n_words):
            self.state = CUT_SHORT if self.state == READ else self.state
        elif n_words > LONGEST_MASK * max(len(new), 1):
            self.state = CUT_SHORT if is_last and self.state == READ else REWRITTEN
        else:
            return False
        return True

    def _is_cut(self, old: range, new: range, n_words: int) -> bool:
        """For the gap at the end. A name that is missing there is simply deleted, unless others have placeholders."""
        lost_its_stop, last = self.keys[-1] in (".", "!", "?", "。"), self.new_keys[new[-1]] if new else None
        if last is None or (last and any(self.keys[at].startswith(last) for at in old[:-1])):
            lost_prose = len(plain_words(self.text[self.places[old[0]][0] :])) >= 2
            return bool(self.placeholders) or lost_its_stop or lost_prose or n_words > 2 * LONGEST_LAST_MASK
        return lost_its_stop and n_words > LONGEST_LAST_MASK * len(new)

    def _name(self, old: range, placeholders: list[str]) -> None:
        """Give a stretch its placeholders' type. Several divide it only where there is a word for each."""
        start, end = self.places[old[0]][0], self.places[old[-1]][1]
        types, words = list(map(type_of, placeholders)), list(re.finditer(r"\S+", self.text[start:end]))
        if len(types) == len(words):
            self.stretches += [
                Mask(name, start + own.start(), start + own.end()) for name, own in zip(types, words, strict=True)
            ]
        else:
            self.stretches.append(Mask(types[0] if len(set(types)) == 1 else NO_TYPE, start, end))

    def _show(self, first: int, last: int, is_visible: bool = True) -> None:
        start, end = self.places[first][0], self.places[last][1]
        self.is_visible[start:end] = bytes([is_visible]) * (end - start)
