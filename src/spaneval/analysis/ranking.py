"""Systems in order of F1, each with its interval and its test against the best."""

from collections.abc import Mapping
from dataclasses import dataclass

from spaneval.analysis.significance import Resampling, bootstrap, document_rows, holm, permutation_test
from spaneval.scoring.scorer import Scorer
from spaneval.strategies import Strategy


@dataclass(frozen=True)
class Standing:
    """One system under one strategy. `p_value` is Holm-corrected, and 1 for the best."""

    name: str
    estimates: Mapping[str, float]
    p_value: float
    significantly_behind: bool

    @property
    def figures(self) -> dict[str, float]:
        return {**self.estimates, "p_value": self.p_value, "significantly_behind": self.significantly_behind}


def rank(scorers: Mapping[str, Scorer], strategy: Strategy, resampling: Resampling) -> list[Standing]:
    """The standings of systems that were scored on the same documents, best first; equals go by name."""
    rows, estimates = {}, {}
    for name, scorer in scorers.items():
        n_docs = scorer.pairs.true.n_docs
        rows[name] = document_rows(scorer.item_counts(strategy).overall, n_docs)
        estimates[name] = bootstrap(scorer.counts(strategy).overall, rows[name], n_docs, resampling)
    best, *others = sorted(scorers, key=lambda name: (-estimates[name]["f1"], name))
    p_values = [1.0, *holm([permutation_test(rows[best], rows[name], resampling) for name in others])]
    return [
        Standing(name, estimates[name], p_value, p_value <= resampling.alpha)
        for name, p_value in zip([best, *others], p_values, strict=True)
    ]
