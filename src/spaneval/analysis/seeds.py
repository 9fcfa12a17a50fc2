"""Systems with several runs each. Their intervals and tests allow for the luck of the seeds and of the test set."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from spaneval.analysis.groups import Groups
from spaneval.analysis.ranking import Question, corrected
from spaneval.analysis.significance import (
    MACRO_F1,
    Resampling,
    estimate,
    macro_estimate,
    measured,
    metric_rows,
    permutation_test,
    resampled_scores,
)
from spaneval.core.arrays import Floats
from spaneval.core.counts import ACTUAL, CORRECT, N_COLUMNS, POSSIBLE
from spaneval.scoring.scorer import Scorer
from spaneval.strategies import Strategy

FEW_DIFFERENCES = 100  # documents on which two systems differ. With fewer, a t distribution is too hopeful.


@dataclass(frozen=True)
class Cell:
    """One system on one data set. `sd` is NaN for a single seed, and `p_value` is 1 for the reference."""

    scores: Sequence[float]
    mean: float
    sd: float
    low: float
    high: float
    p_value: float
    lead: float  # over the best system, or over the baseline


@dataclass
class _Runs:
    rows: Floats  # each group's counts, averaged over the seeds
    scores: Floats  # of each seed
    resampled: Floats  # the same on each resample of the test set

    @property
    def between_seeds(self) -> float:
        """The variance of the mean that the spread of the seeds shows."""
        return float(self.scores.var(ddof=1)) / len(self.scores) if len(self.scores) > 1 else 0.0

    @property
    def counted_twice(self) -> float:
        """Seeds also differ by chance on single documents, and resampling sees that part of their spread too."""
        n_seeds = len(self.scores)
        return (
            float((self.resampled - self.resampled.mean(axis=0)).var(axis=1).sum()) / (n_seeds - 1) / n_seeds
            if n_seeds > 1
            else 0.0
        )


def cells_of(
    systems: Mapping[str, Sequence[Scorer]],
    strategy: Strategy,
    groups: Groups,
    resampling: Resampling,
    question: Question,
) -> dict[str, Cell]:
    """The cells of one data set. Where the baseline was not run on it, nothing is tested."""
    metric, types = question.metric, sorted({name for own in systems.values() for run in own for name in run.types})
    rows = {name: [metric_rows(run, strategy, groups, metric, types) for run in own] for name, own in systems.items()}
    resampled = iter(resampled_scores([run for own in rows.values() for run in own], resampling, metric))
    runs = {
        name: _Runs(
            np.mean(own, axis=0), measured(np.sum(own, axis=1), metric), np.array([next(resampled) for _ in own])
        )
        for name, own in rows.items()
    }
    reference = question.baseline or min(runs, key=lambda name: (-runs[name].scores.mean(), name))
    others = [name for name in runs if name != reference and reference in runs]
    raw = [_p_value(runs[reference], runs[name], groups, resampling, metric) for name in others]
    p_values = dict(zip(others, corrected(raw, chose_best=question.baseline is None), strict=True)) | {reference: 1.0}
    level = runs[reference].scores.mean() if reference in runs else np.nan
    return {
        name: Cell(
            own.scores.tolist(),
            float(own.scores.mean()),
            float(own.scores.std(ddof=1)) if len(own.scores) > 1 else np.nan,
            *_interval(own, groups, resampling, metric),
            p_values.get(name, np.nan),
            float(own.scores.mean() - level),
        )
        for name, own in runs.items()
    }


def _interval(runs: _Runs, groups: Groups, resampling: Resampling, metric: str) -> tuple[float, float]:
    """The test set's bounds for the average run and Student's bounds over the seeds, added in quadrature."""
    from scipy.special import stdtrit

    if metric == MACRO_F1:
        figures = macro_estimate(runs.rows, resampling)
    else:
        total = np.zeros(N_COLUMNS)
        total[[CORRECT, POSSIBLE, ACTUAL]] = runs.rows.sum(axis=0)
        figures = estimate(total, runs.rows, groups.size, resampling)
    by_seeds = runs.between_seeds and stdtrit(len(runs.scores) - 1, 1 - resampling.alpha / 2) * runs.between_seeds**0.5
    below, above = (np.hypot(figures[metric + bound] - figures[metric], by_seeds) for bound in ("_low", "_high"))
    return max(float(runs.scores.mean() - below), 0), min(float(runs.scores.mean() + above), 1)


def _p_value(ours: _Runs, theirs: _Runs, groups: Groups, resampling: Resampling, metric: str) -> float:
    """Welch's t-test, in which the paired variance of the test set joins that of each system's seeds."""
    from scipy.special import stdtr

    if len(ours.scores) == len(theirs.scores) == 1:
        return permutation_test(ours.rows, theirs.rows, resampling, metric)
    by_test_set = float((ours.resampled.mean(axis=0) - theirs.resampled.mean(axis=0)).var())
    by_seeds = ours.between_seeds + theirs.between_seeds
    variance = max(by_test_set - ours.counted_twice - theirs.counted_twice, 0) + by_seeds
    parts = [own.between_seeds**2 / (len(own.scores) - 1) for own in (ours, theirs) if len(own.scores) > 1]
    uncertainty = sum(parts) + (variance - by_seeds) ** 2 / (groups.size - 1)
    gap, p_value = abs(ours.scores.mean() - theirs.scores.mean()), 0.0
    if variance > 0:
        p_value = float(2 * stdtr(variance**2 / uncertainty, -gap / max(variance, by_test_set) ** 0.5))
    if variance <= 0 or np.count_nonzero((ours.rows != theirs.rows).any(axis=1)) < FEW_DIFFERENCES:
        return max(p_value, permutation_test(ours.rows, theirs.rows, resampling, metric))
    return p_value
