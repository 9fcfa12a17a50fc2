"""From strings that a model lists to spans in the text."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

from spaneval.adapters.documents import Documents
from spaneval.adapters.fields import Fields
from spaneval.adapters.inputs import as_texts
from spaneval.adapters.mention_records import Mention, holds_mentions, is_mention, mentions_of
from spaneval.adapters.mention_search import Place, Search, folded
from spaneval.adapters.offsets import mismatch
from spaneval.adapters.tags import as_rows
from spaneval.core.entity import check_order, checked_offset
from spaneval.core.exceptions import SpanEvalError, check_choice, shown, warn

__all__ = ["OCCURRENCES", "from_mentions", "holds_mentions"]

OCCURRENCES = ("listed", "all")
DEFAULT_SIMILARITY = 0.85


def from_mentions(
    mentions: Any,
    texts: Any,
    *,
    occurrences: str = "listed",
    fuzzy: bool | float = False,
    repair_offsets: bool = False,
) -> Documents:
    """Find each listed string in its text: as whole words, then in another case or spacing, then inside a word.

    A string that is listed several times takes its occurrences in order. One that is not in the text, or is listed
    more often than it is there, has no offsets and counts as a spurious prediction.

    >>> [(e.start, e.end) for e in from_mentions([{"PER": ["Ann", "Bo"]}], ["Anna met Ann"])[0]]
    [(9, 12), (None, None)]

    Args:
        mentions: For each text, a list of `{"text", "label"}` dicts or objects, `{label: [strings]}`, or what
            langextract or GLiNER2 returns.
        texts: The texts, or one string where `mentions` is one document's.
        occurrences: "listed" gives each mention one place, and warns of repeats that are left; "all" marks those too.
        fuzzy: Whether a string that is not in the text takes the words most like it. A number is the least
            similarity, in (0, 1]; True is 0.85.
        repair_offsets: Whether a mention whose offsets miss its string moves to the nearest occurrence. Otherwise
            that is an error.
    """
    return place_mentions(mentions, texts, occurrences, fuzzy, repair_offsets, warn_of_repeats=True)


def place_mentions(
    mentions: Any, texts: Any, occurrences: str, fuzzy: bool | float, repair_offsets: bool, *, warn_of_repeats: bool
) -> Documents:
    """`from_mentions`, with the choice of leaving repeats unremarked."""
    check_choice("occurrences", occurrences, OCCURRENCES)
    similarity = min_similarity(fuzzy)
    if texts is None:
        raise SpanEvalError("mentions have no offsets, so they need their texts. Pass `texts`.")
    rows = [mentions] if isinstance(texts, str) and not _is_list_of_documents(mentions) else as_rows(mentions)
    empty = Documents(Fields([0] * len(rows), [], [], []).checked({}))
    texts = as_texts(texts, empty)

    placed, unclaimed = [], []
    for doc, (row, text) in enumerate(zip(rows, texts, strict=True)):
        try:
            placement = _Placement(mentions_of(row), Search(text, similarity), repair_offsets)
        except SpanEvalError as error:
            raise SpanEvalError(error.problem, "mentions", doc, error.entity) from None
        placed.append(placement.everywhere() if occurrences == "all" else placement.as_listed())
        if occurrences == "listed":
            unclaimed += [(doc, start, end) for start, end in placement.unclaimed()]
    if unclaimed and warn_of_repeats:
        doc, start, end = unclaimed[0]
        warn(
            f"{len(unclaimed):,} unclaimed {'repeat' if len(unclaimed) == 1 else 'repeats'} of listed strings stay "
            f"unmarked, the first being {shown(texts[doc][start:end])} at {start}:{end} of document {doc}. If the "
            "model lists a string once however often it occurs, set `occurrences` to 'all'."
        )
    chosen = {"occurrences": occurrences, "fuzzy": similarity, "repair_offsets": repair_offsets and "yes"}
    settings = {name: str(value) for name, value in chosen.items() if value}
    return replace(empty, spans=_as_fields(placed).checked({}), texts=texts, settings=settings)


def min_similarity(fuzzy: Any) -> float | None:
    """The threshold that a value of `fuzzy` stands for."""
    if fuzzy is None or isinstance(fuzzy, bool):
        return DEFAULT_SIMILARITY if fuzzy else None
    if not isinstance(fuzzy, Real) or not 0 < float(fuzzy) <= 1:
        raise SpanEvalError(f"fuzzy={shown(fuzzy)} must be True, False or a similarity in (0, 1]; write 90% as 0.9.")
    return float(fuzzy)


class _Placement:
    """The place of each of one document's mentions. The order of listing counts only among repeats of one string."""

    def __init__(self, mentions: list[Mention], search: Search, repair_offsets: bool) -> None:
        self.mentions, self.search = mentions, search
        self.places: list[Place | None] = []
        for index, mention in enumerate(mentions):
            try:
                self.places.append(_given_place(mention, search.text, repair_offsets))
            except SpanEvalError as error:
                raise SpanEvalError(error.problem, entity=index) from None
        self.labels_at: dict[Place | None, set[str]] = defaultdict(set)
        for mention, place in zip(mentions, self.places, strict=True):
            self.labels_at[place].add(mention.label)
        self.repeats: list[tuple[Mention, list[Place]]] = []  # where else each string that was found stands
        self.surplus: set[int] = set()  # mentions of a string that is in the text, but not so often

        # Longer strings go first, so that "York" can keep out of "New York".
        self.in_longer_string = bytearray(len(search.text))
        groups = defaultdict(list)
        for index, mention in enumerate(mentions):
            if mention.text is not None:
                groups[folded(mention.text)].append(index)
        for key in sorted(groups, key=lambda key: (-len(key), key)):
            self._place_group(groups[key])

    def as_listed(self) -> list[tuple[Mention, Place | None]]:
        return list(zip(self.mentions, self.places, strict=True))

    def everywhere(self) -> list[tuple[Mention, Place | None]]:
        """The listed mentions, without surplus ones, and then every other occurrence under each of its labels."""
        others = {
            (place, mention.label): mention
            for mention, places in self.repeats
            for place in places
            if mention.label not in self.labels_at[place]
        }
        listed = [row for index, row in enumerate(self.as_listed()) if index not in self.surplus]
        return listed + [(others[place, label], place) for place, label in sorted(others)]

    def unclaimed(self) -> list[Place]:
        """The occurrences that nothing marks, of strings that came without offsets."""
        places = {place for mention, places in self.repeats if mention.start is None for place in places}
        return sorted(place for place in places if not self.labels_at[place])

    def _place_group(self, group: list[int]) -> None:
        """Place the mentions of one string, which may differ in case and spacing."""
        spellings = defaultdict(list)
        for index in group:
            spellings[str(self.mentions[index].text).strip()].append(index)
        found: dict[str, list[Place]] = {}
        for find in (self.search.exact, self.search.loose, self.search.last_resort):
            for spelling, indices in sorted(spellings.items()):
                if not found.get(spelling) or self._waiting(indices):
                    places = find(spelling)
                    found[spelling] = found.get(spelling) or places
                    self._claim(indices, [place for place in places if not self._is_nested(place)])
                    self._claim(indices, places)
        for spelling, indices in sorted(spellings.items()):
            self._share(indices, found[spelling])
            alone = [place for place in found[spelling] if not self._is_nested(place)]
            first_by_label = {self.mentions[index].label: self.mentions[index] for index in reversed(indices)}
            self.repeats += [(mention, alone or found[spelling]) for mention in first_by_label.values()]
        for places in found.values():
            for start, end in places:
                self.in_longer_string[start:end] = b"\1" * (end - start)

    def _claim(self, indices: list[int], places: list[Place]) -> None:
        """Give each waiting mention the first free place, or the one nearest to where it claimed to be."""
        free = [place for place in places if not self.labels_at[place]]
        for index in self._waiting(indices)[: len(free)]:
            self._put(index, free.pop(_nearest(free, self.mentions[index].start)))

    def _share(self, indices: list[int], places: list[Place]) -> None:
        """A string that is listed under more labels than it has places is there under each of them."""
        ahead = defaultdict(lambda: iter(places))  # type: ignore[var-annotated]
        for index in self._waiting(indices) if places else ():
            label = self.mentions[index].label
            if place := next((place for place in ahead[label] if label not in self.labels_at[place]), None):
                self._put(index, place)
            else:
                self.surplus.add(index)

    def _put(self, index: int, place: Place) -> None:
        self.places[index] = place
        self.labels_at[place].add(self.mentions[index].label)

    def _waiting(self, indices: list[int]) -> list[int]:
        return [index for index in indices if self.places[index] is None]

    def _is_nested(self, place: Place) -> bool:
        return self.in_longer_string.find(1, *place) >= 0


def _given_place(mention: Mention, text: str, repair_offsets: bool) -> Place | None:
    """The offsets that came with a mention, if they hold its string. None where it has to be looked for."""
    if mention.start is None:
        return None
    try:
        start = checked_offset("start", mention.start)
        end = start + len(mention.text) if mention.text and mention.end is None else checked_offset("end", mention.end)
        check_order(start, end)
        if end > len(text) or mention.text not in (None, text[start:end]):
            raise SpanEvalError(mismatch(text, start, end, mention.text))
    except SpanEvalError as error:
        if mention.text is None:
            raise
        if repair_offsets or mention.aligned:
            return None
        raise SpanEvalError(f"{error.problem} To go by the quotes instead, set `repair_offsets`.") from None
    return start, end


def _nearest(places: list[Place], start: Any) -> int:
    if not isinstance(start, Integral):
        return 0
    after = bisect_left(places, (start,))
    return min(range(len(places))[max(after - 1, 0) : after + 1], key=lambda at: abs(places[at][0] - int(start)))


def _is_list_of_documents(mentions: Any) -> bool:
    return (
        isinstance(mentions, list) and bool(mentions) and not (isinstance(mentions[0], str) or is_mention(mentions[0]))
    )


def _as_fields(documents: Sequence[Sequence[tuple[Mention, Place | None]]]) -> Fields:
    rows = [row for document in documents for row in document]
    return Fields(
        counts=list(map(len, documents)),
        type=[mention.label for mention, _ in rows],
        start=[place and place[0] for _, place in rows],
        end=[place and place[1] for _, place in rows],
        score=[mention.score for mention, _ in rows] or None,
        quote=[None if place else mention.text for mention, place in rows],
        placed=[place is not None for _, place in rows],
    )
