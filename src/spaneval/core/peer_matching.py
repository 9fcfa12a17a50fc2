"""Pairing rules that exist only to reproduce other tools' figures. Here alone does list order count."""

import numpy as np

from spaneval.core.exceptions import SpanEvalError, warn
from spaneval.core.pairs import Pairs
from spaneval.core.spans import Floats, Ints, Mask, Spans, first_of_each, line_width, on_one_line


def covering_percentage(pairs: Pairs, percentage: float = 1.0) -> Pairs:
    """The pairs that nervaluate considers: the prediction covers at least this much of the true span."""
    return pairs.take(100 * pairs.shared / pairs.true_length >= percentage)


def claim_in_list_order(pairs: Pairs, credit: Floats, prefer_nearest: bool) -> Mask:
    """nervaluate's pairing: each prediction in turn takes, for good, the free true span that it likes best."""
    chosen = pairs.contests.uncontested.copy()
    contested = (~chosen).nonzero()[0]
    rivals, credit = pairs.take(contested), credit[contested]
    true_start, true_end, pred_start, pred_end = rivals.offsets
    gap = (abs(true_start - pred_start) + abs(true_end - pred_end)) * (credit > 0) * prefer_nearest
    order = np.lexsort(
        (pairs.true.input_order[rivals.true_index], gap, -credit, pairs.pred.input_order[rivals.pred_index])
    )
    taken_true, taken_pred = set(), set()
    turns = (column[order].tolist() for column in (contested, rivals.true_index, rivals.pred_index))
    for pair, true, pred in zip(*turns, strict=True):
        if true not in taken_true and pred not in taken_pred:
            chosen[pair] = True
            taken_true.add(true)
            taken_pred.add(pred)
    return chosen


def largest_overlaps(pairs: Pairs) -> Pairs:
    """spaneval 0.2's choice for each true span: the most shared positions, then its own type, then the first."""
    order = np.lexsort((pairs.pred_index, ~pairs.same_type, -pairs.shared, pairs.true_index))
    return pairs.take(order[first_of_each(pairs.true_index[order])])


def without_overlaps(true: Spans, pred: Spans, warn_on_overlapping_preds: bool) -> Spans:
    """The predictions that spaneval 0.2 keeps: the longest of each chain of overlaps. It refuses overlapping gold."""
    true_chain = _chains(true)
    nested = (np.bincount(true_chain)[true_chain] > 1).nonzero()[0]
    if len(nested):
        problem = "true spans overlap, which matching='spaneval-0.2' refuses. Leave `matching` out to score them."
        raise SpanEvalError(problem, "gold", int(true.doc[nested[0]]))
    chain = _chains(pred)
    order = np.lexsort((pred.start, -pred.length, chain))
    kept = pred.unplaced
    kept[order[first_of_each(chain[order])]] = True
    if warn_on_overlapping_preds and not kept.all():
        warn(f"matching='spaneval-0.2' dropped {np.count_nonzero(~kept):,} predictions that overlap a longer one.")
    return pred.take(kept)


def _chains(spans: Spans) -> Ints:
    width = line_width(spans.n_docs, spans)
    start = on_one_line(spans.doc, np.maximum(spans.start, -1), width)
    order = start.argsort(kind="stable")
    reach = np.maximum.accumulate(on_one_line(spans.doc, spans.end, width)[order])
    chain = np.zeros(len(spans), dtype=np.int64)
    chain[order[1:]] = (start[order[1:]] >= reach[:-1]).cumsum()
    return chain
