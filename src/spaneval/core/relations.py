"""Candidate pairs of relations: those whose arguments are both candidates for each other, in either direction.

A side's relations are an annotation table too. A row's type is its label, its bounds are those of its two arguments
together, and its `HEAD` and `TAIL` are rows of the side's entities.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from spaneval.core.arrays import Floats, Ints, Mask, bounds_of, expand_ranges, first_of_each, index_in, ranges_of
from spaneval.core.matching import mask_of
from spaneval.core.pairs import Pairs, check_pair_limits
from spaneval.core.spans import HEAD, SYMMETRIC, TAIL, Spans, document_stride

ANY_TYPE = "(any type)"  # of an argument that is given as a bare value


class ArgumentPairs(NamedTuple):
    """For each pair of relations, two rows of the pairs of entities. One is -1 where those entities are no pair."""

    head: Ints  # the true head, and what stands for it in the prediction
    tail: Ints

    def least(self, values: Floats | Mask) -> Floats:
        """Given a value for each pair of entities, the smaller of each two."""
        padded = np.append(values, 0.0)
        return np.minimum(padded[self.head], padded[self.tail])


@dataclass
class RelationPairs(Pairs):
    """`arguments` are the candidate pairs of entities."""

    arguments: Pairs = field(kw_only=True)

    def take(self, index: Ints | Mask) -> "RelationPairs":
        chosen = self.true_index[index], self.pred_index[index]
        return RelationPairs(self.true, self.pred, *chosen, self.texts, arguments=self.arguments)

    def rejoined(self, true: Spans, pred: Spans, texts: Sequence[str] | None) -> "RelationPairs":
        return join_relations(true, pred, self.arguments)

    @cached_property
    def straight(self) -> ArgumentPairs:
        return ArgumentPairs(self._argument_pair(HEAD, HEAD), self._argument_pair(TAIL, TAIL))

    @cached_property
    def crossed(self) -> ArgumentPairs:
        return ArgumentPairs(self._argument_pair(HEAD, TAIL), self._argument_pair(TAIL, HEAD))

    @property
    def is_symmetric(self) -> Mask:
        """The gold decides, or a system could earn credit by declaring everything symmetric."""
        return self.true.columns[SYMMETRIC][self.true_index]

    def of_both_arguments(self, values: Floats | Mask) -> Floats:
        """The smaller of two arguments' values, in the better of the directions that are allowed."""
        least = self.straight.least(values)
        if self.is_symmetric.any():
            return np.maximum(least, self.crossed.least(values) * self.is_symmetric)
        return least

    @property
    def lacks_a_type(self) -> Mask:
        """Which pairs of entities have a bare value on one side."""
        entities = self.arguments
        code = entities.true.types.index(ANY_TYPE) if ANY_TYPE in entities.true.types else -1
        return (entities.true.type[entities.true_index] == code) | (entities.pred.type[entities.pred_index] == code)

    @cached_property
    def same_bounds(self) -> Mask:
        return self.of_both_arguments(self.arguments.same_bounds) > 0

    @cached_property
    def over_long(self) -> Mask:
        return np.zeros(len(self), dtype=bool)

    def _argument_pair(self, true_role: str, pred_role: str) -> Ints:
        entities, width = self.arguments, len(self.arguments.pred)
        true, pred = self.true.columns[true_role][self.true_index], self.pred.columns[pred_role][self.pred_index]
        found = np.zeros(len(entities.true), dtype=np.int64)
        found[entities.true_index] = np.arange(len(entities))
        found = found[true]  # right for most, since few entities have several candidates
        others = (entities.pred_index[found] != pred).nonzero()[0]
        found[others] = index_in(entities.true_index * width + entities.pred_index, true[others] * width + pred[others])
        return found


def join_relations(true: Spans, pred: Spans, arguments: Pairs) -> RelationPairs:
    """Sort both sides, and look up each way in which predicted entities could stand for a true relation's two."""
    stride = document_stride(true.n_docs, true, pred)
    true, pred = true.sorted(stride), pred.sorted(stride)
    candidates = arguments.pred_index[arguments.true_index.argsort(kind="stable")]
    counts = np.bincount(arguments.true_index, minlength=len(arguments.true))
    heads, tails, bounds = true.columns[HEAD], true.columns[TAIL], bounds_of(counts)
    _check_limits(true, pred, true.doc, counts[heads] * counts[tails])

    head, _ = ranges_of(bounds, heads)
    relation = np.arange(len(true)).repeat(counts[heads])
    tail, _ = ranges_of(bounds, tails[relation])
    head, relation = (own.repeat(counts[tails[relation]]) for own in (head, relation))

    width = len(arguments.pred)
    listed = _unordered(pred.columns[HEAD], pred.columns[TAIL], width)
    wanted = _unordered(candidates[head], candidates[tail], width)
    # Copies of one relation may stand in several documents, when each confidence cut-off is scored as one.
    first_alike = index_in(listed, wanted)
    relation, first_alike = relation[first_alike >= 0], first_alike[first_alike >= 0]
    listed, wanted = pred.doc * len(pred) + index_in(listed, listed), true.doc[relation] * len(pred) + first_alike
    order = listed.argsort(kind="stable")
    first = listed[order].searchsorted(wanted)
    count = listed[order].searchsorted(wanted, "right") - first
    _check_limits(true, pred, true.doc[relation], count)

    pair = np.sort(relation.repeat(count) * len(pred) + order[expand_ranges(first, count)], kind="stable")
    true_index, pred_index = np.divmod(pair[first_of_each(pair)], max(len(pred), 1))
    pairs = RelationPairs(true, pred, true_index, pred_index, arguments.texts, arguments=arguments)

    # A wrong label or direction earns nothing, so it makes no pair where both have a better candidate.
    may_earn = pairs.same_type & (pairs.of_both_arguments(np.ones(len(arguments))) > 0)
    has_better = (
        mask_of(true_index[may_earn], len(true))[true_index] & mask_of(pred_index[may_earn], len(pred))[pred_index]
    )
    return pairs.take(may_earn | ~has_better)


def _unordered(one: Ints, other: Ints, width: int) -> Ints:
    return np.minimum(one, other) * width + np.maximum(one, other)


def _check_limits(true: Spans, pred: Spans, doc: Ints, count: Ints) -> None:
    what, cure = "pairs of relations are candidates", "Remove repeated spans and relations, or split the document."
    check_pair_limits(np.bincount(doc, count), len(true) + len(pred), what, cure)
