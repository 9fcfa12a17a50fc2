"""The interval join: every true and predicted span that share a position."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spaneval.core.contests import Contests
from spaneval.core.exceptions import SpanEvalError
from spaneval.core.spans import Ints, Mask, Spans, expand_ranges, line_width, on_one_line

MAX_PAIRS_IN_A_DOCUMENT = 10_000_000
MAX_PAIRS_IN_A_CALL = 50_000_000  # or ten for each span, where that is more
OVER_LONG = 3


@dataclass
class Pairs:
    """Candidate pairs, in no set order, between two sorted sides with one sorted list of types."""

    true: Spans
    pred: Spans
    true_index: Ints
    pred_index: Ints
    texts: Sequence[str] | None = None

    def __len__(self) -> int:
        return len(self.true_index)

    def take(self, index: Ints | Mask) -> "Pairs":
        """Some of the pairs, between the same two sides."""
        return Pairs(self.true, self.pred, self.true_index[index], self.pred_index[index], self.texts)

    @cached_property
    def offsets(self) -> tuple[Ints, Ints, Ints, Ints]:
        """Each pair's true start, true end, predicted start and predicted end."""
        true, pred = self.true_index, self.pred_index
        return self.true.start[true], self.true.end[true], self.pred.start[pred], self.pred.end[pred]

    @cached_property
    def same_type(self) -> Mask:
        return self.true.type[self.true_index] == self.pred.type[self.pred_index]

    @cached_property
    def same_bounds(self) -> Mask:
        true_start, true_end, pred_start, pred_end = self.offsets
        return (true_start == pred_start) & (true_end == pred_end)

    @cached_property
    def true_length(self) -> Ints:
        return self.offsets[1] - self.offsets[0]

    @cached_property
    def pred_length(self) -> Ints:
        return self.offsets[3] - self.offsets[2]

    @cached_property
    def shared(self) -> Ints:
        """The number of positions that the two spans of each pair share."""
        true_start, true_end, pred_start, pred_end = self.offsets
        return np.minimum(true_end, pred_end) - np.maximum(true_start, pred_start)

    @cached_property
    def over_long(self) -> Mask:
        """Whether each pair's prediction is over three times as long as all the true spans it touches."""
        touched = np.bincount(self.pred_index, self.true_length)
        return self.pred_length > OVER_LONG * touched[self.pred_index]

    @cached_property
    def contests(self) -> Contests:
        return Contests(self.true_index, self.pred_index)


def join(true: Spans, pred: Spans, texts: Sequence[str] | None = None) -> Pairs:
    """Sort both sides and find the overlapping pairs of all documents at once."""
    width = line_width(true.n_docs, true, pred)
    true, pred = true.sorted(width), pred.sorted(width)
    true_start, true_end = on_one_line(true.doc, true.start, width), on_one_line(true.doc, true.end, width)
    pred_start = on_one_line(pred.doc, np.maximum(pred.start, -1), width)
    pred_end = on_one_line(pred.doc, pred.end, width)

    # Of two spans that overlap, one starts inside the other, and the spans that do so are a slice of a sorted side.
    first_pred = pred_start.searchsorted(true_start)
    preds_inside = pred_start.searchsorted(true_end) - first_pred
    first_true = true_start.searchsorted(pred_start, "right")
    trues_inside = true_start.searchsorted(pred_end) - first_true
    if len(true) * len(pred) > MAX_PAIRS_IN_A_DOCUMENT:
        _check_limits(true, preds_inside, pred, trues_inside)

    true_index = np.concatenate([np.arange(len(true)).repeat(preds_inside), expand_ranges(first_true, trues_inside)])
    pred_index = np.concatenate([expand_ranges(first_pred, preds_inside), np.arange(len(pred)).repeat(trues_inside)])
    return Pairs(true, pred, true_index, pred_index, texts)


def _check_limits(true: Spans, preds_inside: Ints, pred: Spans, trues_inside: Ints) -> None:
    total = int(preds_inside.sum() + trues_inside.sum())
    if total <= MAX_PAIRS_IN_A_DOCUMENT:
        return
    by_doc = np.bincount(true.doc, preds_inside, true.n_docs) + np.bincount(pred.doc, trues_inside, true.n_docs)
    if by_doc.max() > MAX_PAIRS_IN_A_DOCUMENT:
        raise SpanEvalError(
            f"{int(by_doc.max()):,} pairs of true and predicted spans overlap, past the limit of "
            f"{MAX_PAIRS_IN_A_DOCUMENT:,} in one document. Remove repeated spans, or split the document.",
            document=int(by_doc.argmax()),
        )
    limit = max(MAX_PAIRS_IN_A_CALL, 10 * (len(true) + len(pred)))
    if total > limit:
        raise SpanEvalError(
            f"{total:,} pairs of true and predicted spans overlap, past the limit of {limit:,} in one call. "
            "Score the documents in batches with a Tally."
        )
