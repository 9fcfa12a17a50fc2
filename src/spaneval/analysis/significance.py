"""Intervals and permutation tests, from counts that were made once.

A score depends on a document only through its row of counts (correct, possible, actual), and most documents share
their row with many others. So a resample is drawn as a number of copies of each distinct row. That has exactly the
distribution of drawing the documents one by one, at a small part of the cost, and in any order of the documents.
Where documents come in groups, a row is the sum of a group.
"""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from itertools import pairwise
from numbers import Integral, Real
from typing import TYPE_CHECKING

import numpy as np

from spaneval.analysis.beta_bounds import beta_bounds
from spaneval.analysis.groups import Groups
from spaneval.core.arrays import Floats, Ints, first_of_each
from spaneval.core.counts import ACTUAL, CORRECT, POSSIBLE, Entry, precision_recall_f1
from spaneval.core.exceptions import SpanEvalError, short_repr
from spaneval.scoring.scorer import Scorer
from spaneval.strategies import Strategy

if TYPE_CHECKING:
    import pandas as pd

SCORED_COLUMNS = [CORRECT, POSSIBLE, ACTUAL]
ESTIMATES = tuple(score + bound for score in ("precision", "recall", "f1") for bound in ("", "_low", "_high"))
INTERVAL_METHOD = "bootstrap+beta"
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

    def signature(self, groups: Groups, with_tests: bool) -> str:
        """The settings and the methods, to follow a score's signature."""
        parts = asdict(self) | {"interval": INTERVAL_METHOD, "correction": "all_pairs"} | groups.settings
        if not with_tests:
            del parts["permutations"], parts["correction"]
        return "|".join(f"{name}:{value}" for name, value in parts.items())


def intervals(scorer: Scorer, strategy: Strategy, groups: Groups, resampling: Resampling) -> "pd.DataFrame":
    """The `ESTIMATES` of each type, and then of all types together."""
    import pandas as pd

    items, counts = scorer.item_counts(strategy), scorer.counts(strategy)
    samples = [*_rows_by_type(items.rows, len(scorer.types), groups), group_rows(items.overall, groups)]
    estimates = [
        estimate(total, rows, groups.size, resampling)
        for total, rows in zip([*counts.by_type, counts.overall], samples, strict=True)
    ]
    return pd.DataFrame(estimates, pd.Index([*scorer.types, "Overall"], name="entity_type"))


def group_rows(entries: list[Entry], groups: Groups) -> Floats:
    """Each group's correct, possible and actual counts."""
    rows = np.zeros((len(SCORED_COLUMNS), groups.size))
    for entry in entries:
        if entry.column in SCORED_COLUMNS:
            group = groups.of_document[entry.doc]
            rows[SCORED_COLUMNS.index(entry.column)] += np.bincount(group, entry.amount, groups.size)
    return rows.T


def estimate(total: Floats, rows: Floats, n_groups: int, resampling: Resampling) -> dict[str, float]:
    """The scores of `total` with their bounds. Groups that count nothing may be left out of `rows`.

    A bootstrap follows any skew in the data, but it cannot draw a mistake that it has not seen. The beta bounds allow
    for one. Each bound is the wider of the two, and on a large set they nearly agree.
    """
    distinct, copies = _distinct(rows)
    low, high = _percentile_bounds(distinct, copies, n_groups, resampling)
    correct, possible, actual = distinct.T
    sizes = actual, possible, (possible + actual) / 2  # what precision, recall and F1 are each a share of
    beta_low, beta_high = np.transpose([beta_bounds(correct, size, copies, resampling.alpha / 2) for size in sizes])
    scores = precision_recall_f1(*total[SCORED_COLUMNS])
    figures = np.column_stack([scores, np.minimum(low, beta_low), np.maximum(high, beta_high)])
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


def _percentile_bounds(distinct: Floats, copies: Ints, n_groups: int, resampling: Resampling) -> Floats:
    # The last share of a multinomial is whatever the others leave: here, the groups that count nothing.
    shares = np.append(copies, n_groups - copies.sum()) / n_groups
    rng = np.random.default_rng(resampling.seed)
    totals = _totals(lambda size: rng.multinomial(n_groups, shares, size)[:, :-1], distinct, resampling.resamples)
    return np.quantile(precision_recall_f1(*totals.T), [resampling.alpha / 2, 1 - resampling.alpha / 2], axis=1)


def _rows_by_type(entries: list[Entry], n_types: int, groups: Groups) -> Iterator[Floats]:
    """For each type, the rows of only those groups that have it, so that many rare types cost little."""
    scored, width = [entry for entry in entries if entry.column in SCORED_COLUMNS], len(SCORED_COLUMNS)
    doc, row, amount = (np.concatenate(arrays) for arrays in zip(*(entry[1:] for entry in scored), strict=True))
    column = np.repeat([SCORED_COLUMNS.index(entry.column) for entry in scored], [len(entry.doc) for entry in scored])
    group = groups.of_document[doc]
    # Each entry is in order of document already, and small integers sort in linear time.
    order = group.argsort(kind="stable")
    order = order[row[order].astype(np.min_scalar_type(n_types)).argsort(kind="stable")]
    for start, stop in pairwise([0, *np.bincount(row, minlength=n_types).cumsum().tolist()]):
        own = order[start:stop]
        rank = first_of_each(group[own]).cumsum() - 1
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
