"""Everything that can be said from counts alone. `Results` and `Tally` share it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import IO

from spaneval._version import __version__
from spaneval.census import Census, long_predictions_concern, warn_of_mistyped
from spaneval.core.counts import COUNT_NAMES, Average, Counts, Metrics, metrics_of
from spaneval.core.exceptions import SpanEvalError, check_choice, suggestion, warn
from spaneval.core.spans import Floats
from spaneval.goals import ALL_TYPES, GoalResult, GoalsLike, as_goals, bottleneck, guards_against_long_predictions
from spaneval.reports.scores import goals_table, overview_table, strategy_table
from spaneval.reports.table import Table
from spaneval.scoring import TOUCHING
from spaneval.strategies import Strategy
from spaneval.strategy_names import NAMED, PerType, StrategyLike, as_strategies, as_strategy, describe

SCORE_NAMES = ("precision", "recall", "f1")


class Scores(ABC):
    """Scores, averages, goals and reports over the counts that a subclass supplies."""

    _warned_of_long_predictions = False

    @abstractmethod
    def _raw_counts(self, strategy: Strategy) -> Counts: ...

    @property
    @abstractmethod
    def _census(self) -> Census: ...

    @property
    @abstractmethod
    def _settings(self) -> dict[str, str]: ...

    def _default_strategies(self) -> list[Strategy]:
        return as_strategies(None)

    @property
    def entity_types(self) -> list[str]:
        """The types on either side, after label maps and filters, in order of name."""
        return sorted({*self._census.true_types, *self._census.pred_types})

    @property
    def n_documents(self) -> int:
        """The number of documents that were scored."""
        return self._census.n_docs

    @property
    def repairs(self) -> int:
        """The number of runs of tags, on both sides together, that broke their scheme."""
        return self._census.repairs

    @property
    def unplaced(self) -> int:
        """The number of predicted mentions that are not in their text. Each is spurious."""
        return self._census.unplaced

    def metrics(self, strategy: StrategyLike = "strict", default_strategy: Strategy | str | None = None) -> Metrics:
        """The counts and scores of all types together (the micro average).

        `strategy` may be a dict by type, where types left out take `default_strategy`, or else strict.
        """
        return metrics_of(self._counts(as_strategy(strategy, default_strategy)).overall.tolist())

    def metrics_by_type(
        self, strategy: StrategyLike = "strict", default_strategy: Strategy | str | None = None
    ) -> dict[str, Metrics]:
        """The counts and scores of each type, in order of name."""
        return self._counts(as_strategy(strategy, default_strategy)).metrics_by_type()

    def average(self, strategy: StrategyLike = "strict", average: str = "macro") -> Average:
        """Precision, recall and F1 over types: "macro" (a plain mean), "weighted" (by true count) or "micro"."""
        check_choice("average", average, ("macro", "weighted", "micro"))
        if average == "micro":
            overall = self.metrics(strategy)
            return Average(overall.precision, overall.recall, overall.f1)
        return self._counts(as_strategy(strategy)).average(weighted=average == "weighted")

    def score(self, goals: GoalsLike, require_all_types: bool = True) -> float:
        """The smallest ratio of achieved to target: 1.0 or more when every goal is met.

        A goal for a type that neither side has is an error, or is passed over if `require_all_types` is off.
        """
        results = self._goal_results(goals)
        absent = [result.entity_type for result in results if result.metrics is None]
        if absent and require_all_types:
            raise SpanEvalError(
                f"there is a goal for the type {absent[0]!r}, which neither side has. "
                f"{suggestion(absent[0], self.entity_types)} To pass over such types, turn `require_all_types` off."
            )
        worst = bottleneck(results)
        return worst[0] if worst else 1.0

    def to_dict(
        self,
        strategies: StrategyLike | Iterable[StrategyLike] | None = None,
        per_type: bool = False,
        counts: bool = False,
        goals: GoalsLike | None = None,
        *,
        require_all_types: bool = True,
    ) -> dict[str, float]:
        """A flat dict of plain numbers. `precision`, `recall`, `f1` and `macro_f1` are those of the first strategy."""
        chosen = self._default_strategies() if strategies is None else as_strategies(strategies)
        guarded = goals is not None and guards_against_long_predictions(as_goals(goals))
        tables = [self._counts(strategy, quiet=guarded) for strategy in chosen]
        first = metrics_of(tables[0].overall.tolist())
        items = [(name, getattr(first, name)) for name in SCORE_NAMES]
        items.append(("macro_f1", tables[0].average(weighted=False).f1))
        names = SCORE_NAMES + COUNT_NAMES if counts else SCORE_NAMES
        for strategy, table in zip(chosen, tables, strict=True):
            rows = [(strategy.name, metrics_of(table.overall.tolist()))]
            if per_type:
                rows += [(f"{strategy.name}_{name}", metrics) for name, metrics in table.metrics_by_type().items()]
            items += [(f"{prefix}_{name}", getattr(metrics, name)) for prefix, metrics in rows for name in names]
        if goals is not None:
            items.append(("score", self.score(goals, require_all_types)))
        flat = dict(items)
        if len(flat) < len(items):
            keys = [key for key, _ in items]
            clash = next(key for key in flat if keys.count(key) > 1)
            raise SpanEvalError(f"two figures would have the key {clash!r}. Give one of the strategies another `name`.")
        return flat

    def signature(self, strategy: StrategyLike = "strict") -> str:
        """Every setting that moves the score. Publish it beside the figures."""
        resolved = as_strategy(strategy)
        parts = {"spaneval": __version__, "strategy": describe(resolved), "matching": getattr(resolved, "matching", "")}
        parts |= {"unit": "characters"} | self._settings
        return "|".join(f"{name}:{value}" for name, value in parts.items() if value)

    def report(
        self,
        strategy: StrategyLike | None = None,
        default_strategy: Strategy | str | None = None,
        *,
        digits: int = 0,
        format: str = "text",
        file: IO[str] | None = None,
    ) -> None:
        """Print a table by type: under `strategy`, or else the range between Strict and AnyOverlap.

        Percentages have `digits` decimals. `format` is "text", "markdown", "csv", "html" or "latex".
        """
        print(self._table(strategy, default_strategy, digits).render(format), file=file)

    def report_goals(self, goals: GoalsLike, *, format: str = "text", file: IO[str] | None = None) -> None:
        """Print each goal beside what was achieved, and mark the bottleneck."""
        print(goals_table(self._goal_results(goals)).render(format), file=file)

    def _repr_html_(self) -> str:
        return self._table(None, None).render("html")

    def _table(self, strategy: StrategyLike | None, default_strategy: Strategy | str | None, digits: int = 0) -> Table:
        if strategy is None and default_strategy is None:
            strict, lenient = self._counts(NAMED["strict"]), self._counts(NAMED["any_overlap"])
            touching = self._raw_counts(TOUCHING) if "matching" in self._settings else lenient
            return overview_table(strict, lenient, touching, digits)
        resolved = as_strategy({} if strategy is None else strategy, default_strategy)
        return strategy_table(resolved, self._counts(resolved), digits)

    def _goal_results(self, goals: GoalsLike) -> list[GoalResult]:
        resolved = as_goals(goals)
        guarded = guards_against_long_predictions(resolved)
        results = []
        for entity_type, goal in resolved:
            counts = self._raw_counts(goal.strategy)
            row = counts.overall if entity_type == ALL_TYPES else counts.row(entity_type)
            results.append(GoalResult(entity_type, goal, None if row is None else metrics_of(row.tolist())))
            if row is not None and not guarded:
                self._check_for_long_predictions(goal.strategy, row)
        return results

    def _counts(self, strategy: Strategy, quiet: bool = False) -> Counts:
        """A strategy's counts, with the warnings that belong to them."""
        counts = self._raw_counts(strategy)
        if not quiet:
            self._check_for_long_predictions(strategy, counts.overall)
        if isinstance(strategy, PerType):
            warn_of_mistyped("a strategy", dict(strategy.chosen), counts.types)
        return counts

    def _check_for_long_predictions(self, strategy: Strategy, row: Floats) -> None:
        if not self._warned_of_long_predictions and (concern := long_predictions_concern(strategy.name, row)):
            self._warned_of_long_predictions = True
            warn(concern)
