"""Scores over any number of batches, in constant memory."""

from collections.abc import Iterable
from copy import copy
from dataclasses import asdict
from typing import Any

import numpy as np

from spaneval.census import Census
from spaneval.core.counts import N_COLUMNS, NO_COUNTS, Counts
from spaneval.core.exceptions import SpanEvalError, warn
from spaneval.corpus import SideSettings, prepare
from spaneval.goals import GoalsLike, as_goals
from spaneval.options import Options
from spaneval.reports.table import Table
from spaneval.scores import Scores
from spaneval.scoring import TOUCHING, Scorer
from spaneval.strategies import Strategy
from spaneval.strategy_names import StrategyLike, as_given, as_strategies, as_strategy, describe, is_built_in

FORMAT_VERSION = 1


class Tally(Scores):
    """Counts that batches add to. Tallies with the same settings add with `+`, and they pickle.

    A tally keeps no spans, so it is told its `strategies` (and any `goals`, for theirs) at the start. `options` are
    those of `evaluate`.

    >>> tally = Tally(["strict"]).update([("PER", 0, 4)], [("PER", 0, 4)]).update([("PER", 0, 4)], [])
    >>> tally.metrics("strict").recall
    0.5
    """

    def __init__(
        self,
        strategies: StrategyLike | Iterable[StrategyLike] | None = None,
        *,
        goals: GoalsLike | None = None,
        **options: Any,
    ) -> None:
        self._strategies = as_strategies(strategies)
        self._options = Options.of(options, Tally)
        counted = self._strategies + ([] if goals is None else [goal.strategy for _, goal in as_goals(goals)])
        self._counted: dict[str, Strategy] = {}
        for strategy in counted:
            twin = self._counted.setdefault(describe(strategy), strategy)
            if twin is not strategy and vars(twin) != vars(strategy) and not is_built_in(strategy):
                raise SpanEvalError(f"two different strategies are both {describe(twin)}. Give one another `name`.")
        if self._options.matching and "any_overlap" in self._counted:
            self._counted[describe(TOUCHING)] = TOUCHING  # for the overview
        self._totals = dict.fromkeys(self._counted, NO_COUNTS)
        self._total_census = Census()
        self._sides = SideSettings({}, {})
        self._concerns_raised: frozenset[str] = frozenset()

    def update(self, true_entities: Any, pred_entities: Any, *, texts: Any = None, **options: Any) -> "Tally":
        """Add a batch, in any form that `evaluate` takes. A batch that is refused leaves the tally as it was."""
        batch_options = Options.of(self._options.keywords | options) if options else self._options
        corpus = prepare(true_entities, pred_entities, texts, batch_options)
        scorer = Scorer(corpus.pairs, corpus.options.matching)
        counts = {name: scorer.counts(strategy) for name, strategy in self._counted.items()}
        if not self.n_documents:
            self._options = corpus.options
        self._absorb(counts, corpus.census, corpus.options, corpus.side_settings)
        return self

    def _absorb(self, counts: dict[str, Counts], census: Census, options: Options, sides: SideSettings) -> None:
        _check_same(self._options.settings, options.settings)
        for ours, theirs in zip(self._sides, sides, strict=True):
            _check_same(ours or theirs, theirs or ours)
        self._sides = SideSettings(self._sides.true or sides.true, self._sides.pred or sides.pred)
        self._totals = {name: total + counts[name] for name, total in self._totals.items()}
        self._total_census += census

    def __add__(self, other: "Tally") -> "Tally":
        if not isinstance(other, Tally):
            return NotImplemented
        if self._counted.keys() != other._counted.keys():
            raise SpanEvalError(
                f"tallies of different strategies cannot be added: {list(self._counted)} and {list(other._counted)}."
            )
        total = copy(self)
        total._absorb(other._totals, other._total_census, other._options, other._sides)
        return total

    def __radd__(self, other: object) -> "Tally":
        return copy(self) if other == 0 else NotImplemented  # sum() starts from 0

    def __getstate__(self) -> dict[str, Any]:
        """Plain values and public classes only, so that a stored tally opens in later releases."""
        counted = [
            (as_given(strategy), total.types, total.by_type.tolist(), total.overall.tolist())
            for strategy, total in zip(self._counted.values(), self._totals.values(), strict=True)
        ]
        return {
            "format_version": FORMAT_VERSION,
            "strategies": list(map(as_given, self._strategies)),
            "options": self._options.keywords,
            "counted": counted,
            "census": asdict(self._total_census),
            "sides": tuple(self._sides),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["format_version"] > FORMAT_VERSION:
            raise SpanEvalError("this tally was stored by a newer spaneval. Upgrade to open it.")
        Tally.__init__(self, state["strategies"], **state["options"])
        for given, types, by_type, overall in state["counted"]:
            strategy = as_strategy(given)
            self._counted[describe(strategy)] = strategy
            self._totals[describe(strategy)] = Counts(types, np.reshape(by_type, (-1, N_COLUMNS)), np.array(overall))
        self._total_census, self._sides = Census(**state["census"]), SideSettings(*state["sides"])

    def _raw_counts(self, strategy: Strategy) -> Counts:
        # A user's strategy may keep state of its own, which changes its description as it works.
        name = next((name for name, own in self._counted.items() if own is strategy), None) or describe(strategy)
        if name not in self._totals:
            raise SpanEvalError(
                f"this tally did not count {name}, only {', '.join(self._totals)}. "
                "Name it in the `strategies` or `goals` that the tally is made with."
            )
        # One batch says little about a type being absent, so these wait until the totals are read.
        for concern in self._total_census.concerns(self._options):
            if concern not in self._concerns_raised:
                self._concerns_raised |= {concern}
                warn(concern)
        return self._totals[name]

    @property
    def _census(self) -> Census:
        return self._total_census

    @property
    def _settings(self) -> dict[str, str]:
        return self._sides.merged | self._options.settings

    def _default_strategies(self) -> list[Strategy]:
        return self._strategies

    def _table(self, strategy: StrategyLike | None, default_strategy: Strategy | str | None, digits: int = 0) -> Table:
        has_overview = {"strict", "any_overlap"} <= self._totals.keys()
        use_first = strategy is None and default_strategy is None and not has_overview
        return super()._table(self._strategies[0] if use_first else strategy, default_strategy, digits)

    def __repr__(self) -> str:
        return f"Tally({self.n_documents:,} documents; {', '.join(strategy.name for strategy in self._strategies)})"


def _check_same(ours: dict[str, str], theirs: dict[str, str]) -> None:
    if ours != theirs:
        name = next(name for name in ours | theirs if ours.get(name) != theirs.get(name))
        raise SpanEvalError(
            f"counts made with different settings cannot be added: {name} is {ours.get(name)!r} in one "
            f"and {theirs.get(name)!r} in the other."
        )
