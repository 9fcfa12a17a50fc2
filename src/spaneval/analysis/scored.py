"""The one object that scores, analyses and reports are asked of. `Results` and `Tally` are its public faces."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from typing import TYPE_CHECKING

from spaneval._version import __version__
from spaneval.adapters.documents import FAILURES, REPAIRED_OUTPUT
from spaneval.adapters.options import OFFSETS
from spaneval.analysis.quoting import without_text
from spaneval.analysis.units import share_counts
from spaneval.core.arrays import Floats
from spaneval.core.counts import COUNT_NAMES, SCORE_NAMES, Counts, metrics_of
from spaneval.core.entity import NO_TYPE
from spaneval.core.exceptions import SpanEvalError, showing_text, suggestion, warn
from spaneval.core.pairs import Pairs
from spaneval.core.relations import RelationPairs
from spaneval.corpus import Corpus
from spaneval.corpus.options import Options
from spaneval.corpus.slips import slips
from spaneval.corpus.statistics import CorpusStats
from spaneval.corpus.warnings import check_attributes, corpus_warnings, long_predictions_warning, warn_of_mistyped
from spaneval.scoring.backstop import Backstop
from spaneval.scoring.goals import (
    ALL_TYPES,
    Goal,
    GoalResult,
    GoalsLike,
    as_goals,
    bottleneck,
    describe_goals,
    guards_against_long_predictions,
    needs_shares,
)
from spaneval.scoring.names import NAMED, PerType, StrategyLike, as_strategy, describe
from spaneval.scoring.scorer import Scorer
from spaneval.scoring.shares import shares_in
from spaneval.strategies import EntityCountStrategy, Strategy

if TYPE_CHECKING:
    from spaneval.analysis.diagnosis import Diagnosis


class Scored(ABC):
    """What can be said from counts alone."""

    options: Options
    stats: CorpusStats
    warned_of_long_predictions = False

    @abstractmethod
    def raw_counts(self, strategy: Strategy) -> Counts: ...

    @abstractmethod
    def share_counts(self, goal: Goal) -> Counts:
        """What a goal with `confidence` or `per` is judged by."""

    @property
    @abstractmethod
    def settings(self) -> dict[str, str]:
        """All but the strategy that moves a score, for the signature."""

    @property
    def types(self) -> list[str]:
        return sorted({*self.stats.true_types, *self.stats.pred_types})

    @property
    def input_counts(self) -> dict[str, int]:
        """What went wrong before any scoring, with a model's outputs and with placing their mentions."""
        stats = self.stats
        return {
            "unreadable": sum(stats.outputs.get(state, 0) for state in FAILURES),
            "repaired_outputs": stats.outputs.get(REPAIRED_OUTPUT, 0),
            "unplaced": stats.unplaced,
            "nearly_placed": stats.nearly_placed,
        }

    def warnings(self) -> Iterator[str]:
        """Reasons to doubt any score of these documents."""
        check_attributes(self.stats, self.options)
        with showing_text(self.options.show_text):
            return iter(list(corpus_warnings(self.stats, self.options)))

    @property
    def has_only_masks(self) -> bool:
        """Whether there are predictions, and none has a type."""
        return self.stats.pred_types.keys() == {NO_TYPE}

    @property
    def strictest(self) -> Strategy:
        """The strategy that is used where none is named."""
        return NAMED["exact" if self.has_only_masks else "strict"]

    def usable(self, strategies: Sequence[Strategy]) -> list[Strategy]:
        """Of some default strategies, those that these predictions allow."""
        return [own for own in strategies if not (own.require_type_match and self.has_only_masks)] or list(strategies)

    def check_has_types(self, strategy: Strategy) -> None:
        used = strategy.of_types(self.stats.true_types) if isinstance(strategy, PerType) else [strategy]
        if self.has_only_masks and any(own.require_type_match for own in used):
            raise SpanEvalError(
                f"the type is missing from every prediction, and {strategy.name} needs it. Give each a 'label', or "
                "use a strategy that ignores types, such as `strategy='fully_covered'` or `strategy='exact'`."
            )

    def counts(self, strategy: Strategy, quiet: bool = False) -> Counts:
        """A strategy's counts, with the warnings that belong to them."""
        self.check_has_types(strategy)
        counts = self.raw_counts(strategy)
        if not quiet:
            self._check_for_long_predictions(strategy, counts.overall)
        if isinstance(strategy, PerType):
            warn_of_mistyped("a strategy", dict(strategy.chosen), counts.types)
        return counts

    def checked(self, strategy: StrategyLike) -> Strategy:
        """The strategy that a user means, after any warning that its scores call for."""
        resolved = as_strategy(strategy)
        self.counts(resolved)
        return resolved

    def goal_results(self, goals: GoalsLike) -> list[GoalResult]:
        resolved = as_goals(goals)
        guarded = guards_against_long_predictions(resolved)
        results = []
        for entity_type, goal in resolved:
            self.check_has_types(goal.strategy)
            counts = self.raw_counts(goal.strategy)
            row = counts.overall if entity_type == ALL_TYPES else counts.row(entity_type)
            name = None if entity_type == ALL_TYPES else entity_type
            shares = shares_in(self.share_counts(goal), name) if needs_shares(goal) else None
            results.append(GoalResult(entity_type, goal, None if row is None else metrics_of(row.tolist()), shares))
            if row is not None and not guarded:
                self._check_for_long_predictions(goal.strategy, row)
        if any(result.metrics for result in results) and (backstop := Backstop.of(resolved)):
            results += backstop.missed(self.raw_counts(backstop.strategy))
        return results

    def goal_score(self, goals: GoalsLike, require_all_types: bool) -> float:
        results = self.goal_results(goals)
        absent = [result.entity_type for result in results if result.metrics is None]
        if absent and require_all_types:
            raise SpanEvalError(
                f"there is a goal for the type {absent[0]!r}, which neither side has. "
                f"{suggestion(absent[0], self.types)} To pass over such types, turn `require_all_types` off."
            )
        worst = bottleneck(results)
        return worst[0] if worst else 1.0

    def figures(self, strategies: Sequence[Strategy], per_type: bool, counts: bool, quiet: bool) -> dict[str, float]:
        """The flat dict, without the goals' score."""
        tables = [self.counts(strategy, quiet) for strategy in strategies]
        first = metrics_of(tables[0].overall.tolist())
        items = [(name, getattr(first, name)) for name in SCORE_NAMES]
        items.append(("macro_f1", tables[0].average(weighted=False).f1))
        names = SCORE_NAMES + COUNT_NAMES if counts else SCORE_NAMES
        for strategy, table in zip(strategies, tables, strict=True):
            rows = [(strategy.name, metrics_of(table.overall.tolist()))]
            if per_type:
                rows += [(f"{strategy.name}_{name}", metrics) for name, metrics in table.metrics_by_type().items()]
            items += [(f"{prefix}_{name}", getattr(metrics, name)) for prefix, metrics in rows for name in names]
        if self.stats.outputs or (counts and "occurrences" in self.settings):
            items += self.input_counts.items()
        flat = dict(items)
        if len(flat) < len(items):
            keys = [key for key, _ in items]
            clash = max(keys, key=keys.count)
            raise SpanEvalError(f"two figures would have the key {clash!r}. Give one of the strategies another `name`.")
        return flat

    def signature(self, strategy: Strategy) -> str:
        parts = {"strategy": describe(strategy), "matching": getattr(strategy, "matching", ""), "unit": "characters"}
        parts |= self.settings
        if not self.options.scores_spans:
            parts["matching"] = "one_to_one"
        if self.options.match_on != OFFSETS:
            parts["unit"] = ""
        return _signature(parts)

    def goals_signature(self, goals: GoalsLike) -> str:
        return _signature({"goals": describe_goals(as_goals(goals)), "unit": "characters"} | self.settings)

    def _check_for_long_predictions(self, strategy: Strategy, row: Floats) -> None:
        if not self.warned_of_long_predictions and (message := long_predictions_warning(strategy.name, row)):
            self.warned_of_long_predictions = True
            if not any(slips(self.stats, self.options)):  # which would be the cause, and has been named
                warn(message)


class ScoredCorpus(Scored):
    """A corpus with all its spans. Each strategy is counted when it is first asked for."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus, self.options, self.stats = corpus, corpus.options, corpus.stats
        self.scorer = Scorer(corpus.pairs, corpus.options.matching)

    def raw_counts(self, strategy: Strategy) -> Counts:
        self.options.check_strategy(strategy)
        with showing_text(self.options.show_text):
            return self.scorer.counts(strategy)

    def share_counts(self, goal: Goal) -> Counts:
        return share_counts(self.scorer, goal.strategy, goal.per)

    def showing(self, show_text: bool | None) -> "ScoredCorpus":
        """The same scores, for a call that may say for itself whether text is shown."""
        if show_text in (None, self.options.show_text):
            return self
        view = copy(self)
        view.options = replace(self.options, show_text=bool(show_text))
        return view

    @property
    def settings(self) -> dict[str, str]:
        return self.corpus.side_settings.merged | self.options.settings | self.stats.settings

    @property
    def ids(self) -> Sequence[str | int] | None:
        return self.corpus.pred.ids if self.corpus.true.ids is None else self.corpus.true.ids

    def diagnosis(self, strategy: Strategy) -> "Diagnosis":
        from spaneval.analysis.diagnosis import diagnose
        from spaneval.analysis.relation_errors import diagnose_relations, quoted

        self.options.check_strategy(strategy)
        pairs, matched = self.scorer.pairs, self.scorer.match(strategy)
        assert isinstance(strategy, EntityCountStrategy)
        required = self.options.require or ()
        if isinstance(pairs, RelationPairs):
            diagnosis = diagnose_relations(pairs, matched, strategy, required)
            return replace(diagnosis, pairs=quoted(pairs, self._as_shown(pairs.arguments)))
        return replace(diagnose(pairs, matched, strategy, required), pairs=self._as_shown(pairs))

    def _as_shown(self, pairs: Pairs) -> Pairs:
        if self.options.show_text:
            return pairs
        return replace(pairs, true=without_text(pairs.true), pred=without_text(pairs.pred), texts=None)


def showing_together(runs: Sequence[ScoredCorpus], show_text: bool | None) -> list[ScoredCorpus]:
    """Runs on one gold share their texts, so by default any that hides them does so for all."""
    if show_text is None:
        show_text = all(run.options.show_text for run in runs)
    return [run.showing(show_text) for run in runs]


def _signature(parts: dict[str, str]) -> str:
    """The version, and then each part that has a value."""
    return "|".join(f"{name}:{value}" for name, value in {"spaneval": __version__, **parts}.items() if value)
