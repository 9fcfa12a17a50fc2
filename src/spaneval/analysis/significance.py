"""Bootstrap intervals and permutation tests, from counts that were made once.

A score depends on a document only through its row of counts (correct, possible, actual), and most documents share
their row with many others. So a resample is drawn as a number of copies of each distinct row. That has exactly the
distribution of drawing the documents one by one, at a small part of the cost, and in any order of the documents.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from numbers import Integral, Real
from typing import TYPE_CHECKING

import numpy as np

from spaneval.core.arrays import Floats, Ints, first_of_each
from spaneval.core.counts import ACTUAL, CORRECT, POSSIBLE, Entry, precision_recall_f1
from spaneval.core.exceptions import SpanEvalError, short_repr
from spaneval.scoring.scorer import Scorer
from spaneval.strategies import Strategy

if TYPE_CHECKING:
    import pandas as pd

SCORED_COLUMNS = [CORRECT, POSSIBLE, ACTUAL]
ESTIMATES = tuple(score + bound for score in ("precision", "recall", "f1") for bound in ("", "_low", "_high"))
MAX_DRAWS = 1_000_000
CELLS_AT_ONCE = 2**21
DECIMALS = 9  # fractional credit differs past this with the order in which it was summed


@dataclass(frozen=True)
class Resampling:
    """Checked settings. A difference is significant where its p-value is at most `1 - confidence`."""

    resamples: int = 1000
    permutations: int = 10_000
    confidence: float = 0.95
    seed: int = 0

    def __post_init__(self) -> None:
        for name, draws in (("resamples", self.resamples), ("permutations", self.permutations)):
            if not isinstance(draws, Integral) or not 100 <= draws <= MAX_DRAWS:
                raise SpanEvalError(f"`{name}` is {short_repr(draws)}. Give a whole number from 100 to {MAX_DRAWS:,}.")
        if not isinstance(self.confidence, Real) or not 0 < self.confidence < 1:
            raise SpanEvalError(
                f"`confidence` is {short_repr(self.confidence)}. Give a share between 0 and 1, like 0.95."
            )
        if not isinstance(self.seed, Integral) or self.seed < 0:
            raise SpanEvalError(f"`seed` is {short_repr(self.seed)}. Give a whole number, 0 or more.")

    @property
    def alpha(self) -> float:
        return round(1 - self.confidence, DECIMALS)


def intervals(scorer: Scorer, strategy: Strategy, resampling: Resampling) -> "pd.DataFrame":
    """The `ESTIMATES` of each type, and then of all types together."""
    import pandas as pd

    n_docs, items, counts = scorer.pairs.true.n_docs, scorer.item_counts(strategy), scorer.counts(strategy)
    samples = [*_rows_by_type(items.rows, len(scorer.types)), document_rows(items.overall, n_docs)]
    estimates = [
        bootstrap(total, rows, n_docs, resampling)
        for total, rows in zip([*counts.by_type, counts.overall], samples, strict=True)
    ]
    return pd.DataFrame(estimates, pd.Index([*scorer.types, "Overall"], name="entity_type"))


def document_rows(entries: list[Entry], n_docs: int) -> Floats:
    """Each document's correct, possible and actual counts."""
    rows = np.zeros((len(SCORED_COLUMNS), n_docs))
    for entry in entries:
        if entry.column in SCORED_COLUMNS:
            rows[SCORED_COLUMNS.index(entry.column)] += np.bincount(entry.doc, entry.amount, n_docs)
    return rows.T


def bootstrap(total: Floats, rows: Floats, n_docs: int, resampling: Resampling) -> dict[str, float]:
    """The scores of `total` with percentile bounds. Documents that count nothing may be left out of `rows`."""
    check_enough_documents(n_docs)
    distinct, copies = _distinct(rows)
    # The last share of a multinomial is whatever the others leave: here, the documents that count nothing.
    shares = np.append(copies, n_docs - copies.sum()) / n_docs
    rng = np.random.default_rng(resampling.seed)
    totals = _totals(lambda size: rng.multinomial(n_docs, shares, size)[:, :-1], distinct, resampling.resamples)
    tails = [resampling.alpha / 2, 1 - resampling.alpha / 2]
    low, high = np.quantile(precision_recall_f1(*totals.T), tails, axis=1)
    figures = np.column_stack([precision_recall_f1(*total[SCORED_COLUMNS]), low, high])
    return dict(zip(ESTIMATES, figures.ravel().tolist(), strict=True))


def permutation_test(ours: Floats, theirs: Floats, resampling: Resampling) -> float:
    """The two-sided p-value of the gap in F1, when two systems' rows for each document are swapped at random."""
    our_total, their_total = ours.sum(axis=0), theirs.sum(axis=0)

    def gap(moved: Floats) -> Floats:
        return abs(precision_recall_f1(*(our_total + moved).T)[2] - precision_recall_f1(*(their_total - moved).T)[2])

    differences, copies = _distinct(theirs - ours)
    rng = np.random.default_rng(resampling.seed)
    moved = _totals(lambda size: rng.binomial(copies, 0.5, (size, len(copies))), differences, resampling.permutations)
    as_wide = np.count_nonzero(gap(moved) >= gap(np.zeros((1, len(SCORED_COLUMNS)))) - 10.0**-DECIMALS)
    # The observed arrangement counts as one of the draws, so that p is never 0.
    return (1 + int(as_wide)) / (1 + resampling.permutations)


def holm(p_values: list[float]) -> list[float]:
    """Holm's correction, which bounds the chance of any false finding among several tests.

    >>> holm([0.25, 0.125, 0.5])
    [0.5, 0.375, 0.5]
    """
    order = np.argsort(p_values)
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))
    return corrected.clip(max=1).tolist()


def check_enough_documents(n_docs: int) -> None:
    """One document resamples to itself, and its interval of no width would claim certainty."""
    if n_docs < 2:
        raise SpanEvalError(
            f"intervals and tests resample whole documents, so they need at least 2, not {n_docs}. "
            "Split a long text into paragraphs or sentences."
        )


def _rows_by_type(entries: list[Entry], n_types: int) -> Iterator[Floats]:
    """For each type, the rows of only those documents that have it, so that many rare types cost little."""
    scored, width = [entry for entry in entries if entry.column in SCORED_COLUMNS], len(SCORED_COLUMNS)
    doc, row, amount = (np.concatenate(arrays) for arrays in zip(*(entry[1:] for entry in scored), strict=True))
    column = np.repeat([SCORED_COLUMNS.index(entry.column) for entry in scored], [len(entry.doc) for entry in scored])
    # Each entry is in order of document already, and small integers sort in linear time.
    order = doc.argsort(kind="stable")
    order = order[row[order].astype(np.min_scalar_type(n_types)).argsort(kind="stable")]
    for start, stop in pairwise([0, *np.bincount(row, minlength=n_types).cumsum().tolist()]):
        own = order[start:stop]
        rank = first_of_each(doc[own]).cumsum() - 1
        cells = np.bincount(rank * width + column[own], amount[own], (rank.max(initial=-1) + 1) * width)
        yield cells.astype(np.float64).reshape(-1, width)


def _distinct(rows: Floats) -> tuple[Floats, Ints]:
    """The distinct rows other than all zeros, in sorted order, and the number of copies of each."""
    columns = rows.T.round(DECIMALS + 3)
    small = columns.astype(np.int16)
    order = np.lexsort(small if np.array_equal(small, columns) else columns)  # many times faster on small integers
    columns = columns.take(order, axis=1)
    starts = np.flatnonzero(np.any([first_of_each(column) for column in columns], axis=0))
    distinct, copies = columns[:, starts].T, np.diff(starts, append=len(rows))
    counted = distinct.any(axis=1)
    return distinct[counted], copies[counted]


def _totals(draw: Callable[[int], Ints], rows: Floats, n_draws: int) -> Floats:
    """The sum of the rows under each draw of their numbers of copies, in bounded memory."""
    step = max(1, CELLS_AT_ONCE // (len(rows) + 1))
    return np.concatenate([draw(min(step, n_draws - done)) @ rows for done in range(0, n_draws, step)])
