"""The scorer's verdicts, listed by category, document and position as nervaluate lists them."""

from functools import cached_property
from itertools import pairwise

import numpy as np

from spaneval.compat.nervaluate.entities import EvaluationIndices
from spaneval.core.matching import Verdicts
from spaneval.core.pairs import Pairs
from spaneval.core.spans import Ints, Mask, Spans, bounds_of, first_of_each

CATEGORIES = ("correct", "incorrect", "partial", "missed", "spurious")


class Listing:
    """Lists the entities of some pairs: all together, or `by_label`, where only those of one label meet."""

    def __init__(self, pairs: Pairs, by_label: bool) -> None:
        self.pairs = pairs.take(pairs.same_type) if by_label else pairs
        self.by_label = by_label
        self._true, self._pred = _Addresses(pairs.true, by_label), _Addresses(pairs.pred, by_label)

    def indices(self, verdicts: Verdicts) -> list[EvaluationIndices]:
        """One listing, or one for each label."""
        links = verdicts.links
        credit = np.full(len(links.pred), np.nan)
        credit[links.pred_index] = verdicts.credit[links.true_index]
        lists = (
            self._pred.of(credit == 1),
            self._pred.of(credit == 0),
            self._pred.of((credit > 0) & (credit < 1)),
            self._true.of(~verdicts.true_linked),
            self._pred.of(~verdicts.pred_linked),
        )
        return list(map(EvaluationIndices, *lists))


class _Addresses:
    """The (document, position) of each span of one side, where positions count within the span's group."""

    def __init__(self, spans: Spans, by_label: bool) -> None:
        self.n_groups = len(spans.types) if by_label else 1
        group = spans.type * by_label
        self.order: Ints = np.lexsort((spans.input_order, group))
        self.group, self.doc = group[self.order], spans.doc[self.order]

    @cached_property
    def tuples(self) -> np.ndarray:  # type: ignore[type-arg,unused-ignore]
        """Made once and shared by the four scenarios, since making them takes longer than the scoring."""
        index = np.arange(len(self.doc))
        position = index - np.maximum.accumulate(index * (first_of_each(self.doc) | first_of_each(self.group)))
        return np.fromiter(zip(self.doc.tolist(), position.tolist(), strict=True), dtype=object, count=len(index))

    def of(self, chosen: Mask) -> list[list[tuple[int, int]]]:
        """The addresses of the chosen spans, as a list for each group."""
        chosen = chosen[self.order]
        tuples = self.tuples[chosen]
        bounds = bounds_of(np.bincount(self.group[chosen], minlength=self.n_groups)).tolist()
        return [tuples[first:stop].tolist() for first, stop in pairwise(bounds)]
