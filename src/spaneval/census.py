"""What a corpus holds, in counts that add, and the warnings that follow from them."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from spaneval.core.counts import CORRECT, INFLATED
from spaneval.core.exceptions import closest, shown, warn
from spaneval.core.spans import Floats, Spans
from spaneval.options import Options

# A type is frequent on its side from this many spans and this share of them.
FREQUENT_COUNT, FREQUENT_SHARE = 3, 0.05
MAX_INFLATED_SHARE = 0.1
# A few absent documents or invented mentions are normal. From this many, and this share, the input is likely at fault.
MANY, MANY_ABSENT_SHARE, MANY_UNPLACED_SHARE = 10, 0.25, 0.33


@dataclass(frozen=True)
class Census:
    """The numbers of documents, of entities by type, and of things that were not as they should be."""

    n_docs: int = 0
    true_types: Mapping[str, int] = field(default_factory=dict)
    pred_types: Mapping[str, int] = field(default_factory=dict)
    given_types: frozenset[str] = frozenset()  # before label maps and filters
    repairs: int = 0
    discarded_gold: int = 0
    unplaced: int = 0
    absent: int = 0
    other_tokens: int = 0
    first_other_token: tuple[str, str] | None = None  # true and predicted
    unread: frozenset[str] = frozenset()  # fields that only the predictions' file has besides
    copied: int = 0  # the predictions, where there are such fields and all equal the gold
    same_bounds: int = 0  # pairs
    identical: int = 0  # those that have the same type too

    def __add__(self, other: "Census") -> "Census":
        return Census(
            self.n_docs + other.n_docs,
            _added(self.true_types, other.true_types),
            _added(self.pred_types, other.pred_types),
            self.given_types | other.given_types,
            self.repairs + other.repairs,
            self.discarded_gold + other.discarded_gold,
            self.unplaced + other.unplaced,
            self.absent + other.absent,
            self.other_tokens + other.other_tokens,
            self.first_other_token or other.first_other_token,
            self.unread | other.unread,
            self.copied + other.copied,
            self.same_bounds + other.same_bounds,
            self.identical + other.identical,
        )

    def concerns(self, options: Options) -> Iterator[str]:
        """Reasons to doubt any score of this corpus."""
        if self.first_other_token:
            true, pred = map(shown, self.first_other_token)
            yield (
                f"{self.other_tokens:,} predicted tokens differ from the gold's, the first being {pred} for {true}. "
                "The sides were lined up by position; check that they are in the same order."
            )
        if self.absent >= max(MANY, MANY_ABSENT_SHARE * self.n_docs):
            yield (
                f"{self.absent:,} of the {self.n_docs:,} true documents are not among the predictions, and count as "
                "missed. If the run is unfinished, `common_only` scores the rest."
            )
        if self.unplaced >= max(MANY, MANY_UNPLACED_SHARE * sum(self.pred_types.values())):
            yield (
                f"{self.unplaced:,} of the {sum(self.pred_types.values()):,} predicted mentions are not in their "
                "texts, and count as spurious. Check that each document's mentions are paired with its own text."
            )
        if MANY <= self.copied == sum(self.pred_types.values()) == sum(self.true_types.values()):
            yield (
                f"the predictions equal the gold, and their file also has {shown(sorted(self.unread), 200)}. If the "
                "gold's own field was read from it, name the predictions' with `fields`."
            )
        if tags := _tags_among({*self.true_types, *self.pred_types}):
            yield (
                f"the types {shown(tags)} look like tags, so each token may have been scored as an entity. "
                "Give tags as a list for each document, or in a column file."
            )
        if self.discarded_gold:
            yield f"repair='discard' dropped {self.discarded_gold:,} true entities whose tags break the scheme."
        true_only, pred_only = (
            _frequent_in_one(self.true_types, self.pred_types),
            _frequent_in_one(self.pred_types, self.true_types),
        )
        if true_only and pred_only:
            guess = {name: closest(name, true_only) for name in pred_only}
            example = {old: new for old, new in guess.items() if new} or {pred_only[0]: true_only[0]}
            renamings = ", ".join(f"{old!r} to {new!r}" for old, new in example.items())
            yield (
                f"only the gold has the types {true_only}, and only the predictions have {pred_only}. "
                f"If some mean the same, rename them with `label_map`: {renamings}."
            )
        elif self._has_shuffled_types:
            yield (
                f"{self.same_bounds:,} predictions have a true entity's boundaries, but only {self.identical:,} "
                "have its type. If they came as ids, check that `labels`, the model's id2label and the data set's "
                "ClassLabel each name the ids as they were really numbered."
            )
        yield from self._unknown_names(options)

    @property
    def _has_shuffled_types(self) -> bool:
        """A model that finds most entities exactly seldom gets most of their types wrong."""
        n_true = sum(self.true_types.values())
        finds_most = self.same_bounds >= max(2 * MANY, n_true / 2, sum(self.pred_types.values()) / 2)
        return finds_most and self.identical < min(self.same_bounds, n_true) / 2

    def _unknown_names(self, options: Options) -> Iterator[str]:
        renamed = [*(options.label_map or {}).items(), *(options.true_label_map or {}).items()]
        named = {*(options.ignore_types or ()), *(options.ignore_all_types_but or ()), *(old for old, _ in renamed)}
        targets = {new for _, new in renamed}
        for name in sorted(named - self.given_types - targets):
            if meant := closest(name, self.given_types - named - targets):
                yield f"a filter or label map names the type {name!r}, which neither side has. Did you mean {meant!r}?"
                return
        if options.ignore_all_types_but and self.given_types and not (self.true_types or self.pred_types):
            yield f"the filter leaves nothing to score. The types present are {sorted(self.given_types)}."


def long_predictions_concern(strategy_name: str, counts: Floats) -> str | None:
    """What to say of a row of counts that owes too much to over-long predictions."""
    if counts[INFLATED] <= MAX_INFLATED_SHARE * counts[CORRECT]:
        return None
    return (
        f"{counts[INFLATED] / counts[CORRECT]:.0%} of the credit under {strategy_name} comes from predictions over "
        "three times as long as the true entities they touch. To hold them to account, add a TextCoverage precision "
        "goal: {'*': {'strategy': 'text_coverage', 'precision': 0.8}}."
    )


def warn_of_mistyped(what: str, named: Collection[str], present: Collection[str]) -> None:
    """Warn where a goal or a strategy is for an absent type whose name is like that of a present one."""
    for name in sorted(set(named) - set(present)):
        if meant := closest(name, set(present) - set(named)):
            warn(f"there is {what} for the type {name!r}, which neither side has. Did you mean {meant!r}?")


def type_counts(spans: Spans) -> dict[str, int]:
    """The number of spans of each type that has any."""
    return {name: count for name, count in zip(spans.types, np.bincount(spans.type).tolist(), strict=False) if count}


def _added(ours: Mapping[str, int], theirs: Mapping[str, int]) -> dict[str, int]:
    return {**ours, **{name: ours.get(name, 0) + count for name, count in theirs.items()}}


def _tags_among(types: set[str]) -> list[str]:
    """Types that are O and B-PER, or B-PER and I-PER. One such name alone may be a real type, as B-cell is."""
    marked = sorted(name for name in types if name[:2] in ("B-", "I-"))
    if marked and "O" in types:
        return ["O", *marked]
    return marked if len({name[2:] for name in marked}) < len(marked) else []


def _frequent_in_one(ours: Mapping[str, int], theirs: Mapping[str, int]) -> list[str]:
    enough = max(FREQUENT_COUNT, FREQUENT_SHARE * sum(ours.values()))
    return [name for name, count in ours.items() if count >= enough and name not in theirs]
