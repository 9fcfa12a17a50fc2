"""The names of `nervaluate.strategies`: the four scenarios of SemEval-2013."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, TypeAlias

import numpy as np

from spaneval.compat.nervaluate._listing import CATEGORIES, Listing
from spaneval.compat.nervaluate._spans import entities_of, spans_of_entities
from spaneval.compat.nervaluate.entities import Entity, EvaluationIndices, EvaluationResult
from spaneval.core.exceptions import SpanEvalError, check_choice, shown
from spaneval.core.matching import judge
from spaneval.core.pairs import join
from spaneval.core.peer_matching import covering_percentage
from spaneval.strategies import EntityCountStrategy, EntType, Exact, Partial, Strict

Outcome: TypeAlias = tuple[EvaluationResult, EvaluationIndices]
MATCHINGS = ("nervaluate", "one_to_one")


class EvaluationStrategy(ABC):
    """A scenario. A prediction can pair with a true entity of which it covers `min_overlap_percentage` or more.

    `matching` is "nervaluate" for that library's greedy pairing in list order, or "one_to_one" for the optimal one.
    """

    def __init__(self, min_overlap_percentage: float = 1.0, *, matching: str = "nervaluate") -> None:
        if not (isinstance(min_overlap_percentage, int | float | np.number) and 1 <= min_overlap_percentage <= 100):
            raise SpanEvalError(f"min_overlap_percentage={shown(min_overlap_percentage)} must be from 1 to 100.")
        check_choice("matching", matching, MATCHINGS)
        self.min_overlap_percentage: float = min_overlap_percentage
        self.matching: str = matching

    @abstractmethod
    def evaluate(
        self,
        true_entities: Sequence[Entity],
        pred_entities: Sequence[Entity],
        tags: Sequence[str],
        instance_index: int = 0,
    ) -> Outcome:
        """The counts and indices of one document, which the indices call `instance_index`."""

    def _outcomes(self, listing: Listing) -> list[Outcome]:
        """A whole corpus's outcome, or each label's. A user's own `evaluate` is asked about one document at a time."""
        sides = listing.pairs.true, listing.pairs.pred
        documents = list(zip(*(entities_of(side.take(side.input_order.argsort())) for side in sides), strict=True))
        labels, outcomes = sides[0].types, []
        for tags in [[label] for label in labels] if listing.by_label else [list(labels)]:
            total, indices = EvaluationResult(), EvaluationIndices()
            for doc, document in enumerate(documents):
                true, pred = ([entity for entity in side if entity.label in tags] for side in document)
                result, found = self.evaluate(true, pred, tags, doc)
                for name in CATEGORIES:
                    setattr(total, name, getattr(total, name) + getattr(result, name))
                    getattr(indices, f"{name}_indices").extend(getattr(found, f"{name}_indices"))
            outcomes.append((total, indices))
        return outcomes


class _Scenario(EvaluationStrategy):
    _rule: ClassVar[EntityCountStrategy]

    def evaluate(
        self,
        true_entities: Sequence[Entity],
        pred_entities: Sequence[Entity],
        tags: Sequence[str],
        instance_index: int = 0,
    ) -> Outcome:
        true, pred = spans_of_entities([true_entities]), spans_of_entities([pred_entities])
        types = tuple(sorted({*true.types, *pred.types}))
        pairs = join(true.recoded(true.types, types), pred.recoded(pred.types, types))
        ((result, indices),) = self._judged(Listing(pairs, by_label=False))
        result.compute_metrics(partial_or_type=True)
        renumbered = ([(instance_index, position) for _, position in listed] for listed in vars(indices).values())
        return result, EvaluationIndices(*renumbered)

    def _outcomes(self, listing: Listing) -> list[Outcome]:
        return self._judged(listing) if type(self).evaluate is _Scenario.evaluate else super()._outcomes(listing)

    def _judged(self, listing: Listing) -> list[Outcome]:
        eligible = covering_percentage(listing.pairs, self.min_overlap_percentage)
        verdicts = judge(eligible, self._rule, self.matching, prefer_nearest=isinstance(self._rule, EntType))
        return [(EvaluationResult(*map(len, vars(found).values())), found) for found in listing.indices(verdicts)]


class StrictEvaluation(_Scenario):
    """Correct for the same boundaries and label, and incorrect for any other overlap."""

    _rule = Strict()


class ExactEvaluation(_Scenario):
    """Correct for the same boundaries, whatever the label, and incorrect for any other overlap."""

    _rule = Exact()


class PartialEvaluation(_Scenario):
    """Correct for the same boundaries, and partial for any other overlap, whatever the label."""

    _rule = Partial()


class EntityTypeEvaluation(_Scenario):
    """Correct for an overlap with the same label, and incorrect for one with another."""

    _rule = EntType()
