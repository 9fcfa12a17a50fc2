"""Systems in order of F1, each with its interval and its test against the best."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import ceil, comb

import numpy as np

from spaneval.analysis.groups import Groups
from spaneval.analysis.significance import MAX_DRAWS, Resampling, estimate, group_rows, permutation_test
from spaneval.scoring.scorer import Scorer
from spaneval.strategies import Strategy


@dataclass(frozen=True)
class Standing:
    """One system under one strategy. `p_value` is corrected for the number of systems, and is 1 for the best."""

    name: str
    estimates: Mapping[str, float]
    p_value: float
    significantly_behind: bool

    @property
    def figures(self) -> dict[str, float]:
        return {**self.estimates, "p_value": self.p_value, "significantly_behind": self.significantly_behind}


def rank(scorers: Mapping[str, Scorer], strategy: Strategy, groups: Groups, resampling: Resampling) -> list[Standing]:
    """The standings of systems that were scored on the same documents, best first; equals go by name."""
    rows, estimates = {}, {}
    for name, scorer in scorers.items():
        rows[name] = group_rows(scorer.item_counts(strategy).overall, groups)
        estimates[name] = estimate(scorer.counts(strategy).overall, rows[name], groups.size, resampling)
    best, *others = sorted(scorers, key=lambda name: (-estimates[name]["f1"], name))
    p_values = [1.0, *corrected([permutation_test(rows[best], rows[name], resampling) for name in others])]
    return [
        Standing(name, estimates[name], p_value, p_value <= resampling.alpha)
        for name, p_value in zip([best, *others], p_values, strict=True)
    ]


def corrected(p_values: list[float]) -> list[float]:
    """The p-values of tests against the best system, corrected for its being chosen on the same data.

    Any pair of systems might have come out first and last, so the smallest is multiplied by the number of pairs. That
    system then leaves, and the next is multiplied by the number of pairs that remain.

    >>> corrected([0.25, 0.0625, 0.875])
    [0.75, 0.375, 0.875]
    """
    order = np.argsort(p_values)
    n_pairs = [comb(n_systems, 2) for n_systems in range(len(order) + 1, 1, -1)]
    result = np.empty(len(order))
    result[order] = np.maximum.accumulate(np.array(p_values)[order] * n_pairs)
    return result.clip(max=1).tolist()


def with_enough_permutations(resampling: Resampling, n_systems: int) -> Resampling:
    """A p-value is never under 1 / permutations, so among many systems too few would let none be behind."""
    needed = ceil(2 * comb(n_systems, 2) / (1 - resampling.confidence))
    return replace(resampling, permutations=max(resampling.permutations, min(needed, MAX_DRAWS)))


def can_tell_apart(n_systems: int, n_groups: int, resampling: Resampling) -> bool:
    """Whether a system that loses in every group would be significantly behind."""
    return comb(n_systems, 2) * 0.5 ** (n_groups - 1) <= resampling.alpha
