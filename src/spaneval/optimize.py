"""A metric for prompt optimisers. For a search over settings, `Results.score(goals)` is the objective as it stands."""

import json
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

from spaneval.adapters.documents import Documents
from spaneval.adapters.inputs import MENTIONS, read_side
from spaneval.adapters.options import OFFSETS
from spaneval.core.exceptions import GOLD, SpanEvalError, short_repr, suggestion, warn
from spaneval.corpus import prepare
from spaneval.corpus.options import Options
from spaneval.corpus.sides import read_gold
from spaneval.corpus.warnings import warn_of_mistyped
from spaneval.results import Results
from spaneval.scoring.goals import Goal, GoalsLike, goals_by_type
from spaneval.scoring.names import StrategyLike
from spaneval.strategies import EntityCountStrategy, Strategy

__all__ = ["dspy_metric"]

_NOT_GIVEN: Any = object()


def dspy_metric(
    strategy: StrategyLike = "strict",
    *,
    goals: GoalsLike | None = None,
    text_field: str = "text",
    true_field: str = "entities",
    pred_field: str = "entities",
    threshold: float = 1.0,
    occurrences: str = "listed",
    fuzzy: bool | float = False,
    repair_offsets: bool = False,
    **options: Any,
) -> "SpanScore":
    """One metric for DSPy's `Evaluate`, its bootstrap optimisers and GEPA.

    An example's score lies in [0, 1], and is 1 where neither side has an entity. Output that cannot be read scores 0.

    >>> example = {"text": "Kim met Lee", "entities": {"PER": ["Kim", "Lee"]}}
    >>> round(dspy_metric()(example, {"entities": [{"text": "Kim", "label": "PER"}]}), 2)
    0.67

    Args:
        strategy: The strategy whose F1 is the score. Marking too much, or listing everything, cannot win the default.
        goals: Score by these instead, capped at 1. Goals for types that an example lacks are passed over.
        text_field: The example's field that holds the text.
        true_field: The example's field that holds the gold: spans, or mentions without offsets.
        pred_field: The prediction's field that holds the output: mentions, spans, or either as a JSON string.
        threshold: The least score at which a bootstrap optimiser keeps an example as a demonstration.
        occurrences: As in `from_mentions`, for the mentions of both sides.
        fuzzy: As in `from_mentions`, for the output only.
        repair_offsets: The same.
        **options: Those of `evaluate`, such as `label_map` and `ignore_types`.
    """
    if not isinstance(threshold, Real) or not 0 <= float(threshold) <= 1:
        raise SpanEvalError(f"threshold={short_repr(threshold)} must be a number from 0 to 1.")
    checked = Options.of(
        options | {"occurrences": occurrences, "fuzzy": fuzzy, "repair_offsets": repair_offsets}, dspy_metric
    )
    return SpanScore(
        checked.strategies([strategy])[0],
        None if goals is None else goals_by_type(goals),
        text_field,
        true_field,
        pred_field,
        float(threshold),
        checked,
    )


@dataclass(eq=False)
class SpanScore:
    """What `dspy_metric` gives. DSPy's tools call it with different arguments, and expect different answers."""

    strategy: Strategy
    goals: dict[str, list[Goal]] | None
    text_field: str
    true_field: str
    pred_field: str
    threshold: float
    options: Options
    _warned_of_unreadable_output: bool = False
    _warned_of_long_predictions: bool = False

    def __call__(
        self, gold: Any, pred: Any, trace: Any = None, pred_name: Any = _NOT_GIVEN, pred_trace: Any = None
    ) -> Any:
        """A float for `Evaluate`; a bool, given a `trace`, for bootstrapping; a `Prediction` for GEPA's five."""
        score, feedback = self._score_and_feedback(gold, pred, explained=pred_name is not _NOT_GIVEN)
        if pred_name is _NOT_GIVEN:
            return score if trace is None else score >= self.threshold
        import dspy

        return dspy.Prediction(score=score, feedback=feedback)

    def passes(self, gold: Any, pred: Any, trace: Any = None) -> bool:
        """Whether the score reaches `threshold`. `BootstrapFinetune` needs this, since it keeps any score above 0."""
        return self._score_and_feedback(gold, pred, explained=False)[0] >= self.threshold

    def _score_and_feedback(self, example: Any, prediction: Any, explained: bool) -> tuple[float, str]:
        text = _field(example, "text_field", self.text_field, optional=self.options.match_on != OFFSETS)
        gold = _field(example, "true_field", self.true_field)
        true = read_gold([gold], None if text is None else [text], self.options, many=True, quiet=True)
        output = _field(prediction, "pred_field", self.pred_field)
        try:
            corpus = prepare(true, self._predicted(output, text), None, self.options)
        except SpanEvalError as error:
            if error.side == GOLD:
                raise
            if not self._warned_of_unreadable_output:
                self._warned_of_unreadable_output = True
                warn(f"output that cannot be read scores 0. In the first such, {error.problem}")
            return 0.0, f"The output could not be read: {error.problem}"

        results = Results(replace(corpus, is_excerpt=True))
        results.scored.warned_of_long_predictions = self._warned_of_long_predictions  # once a run, not once an example
        score = self._score(results)
        pairing = self.strategy if isinstance(self.strategy, EntityCountStrategy) and not self.goals else None
        feedback = results.feedback(self.goals, pairing) if explained else ""
        self._warned_of_long_predictions |= results.scored.warned_of_long_predictions
        return score, feedback

    def _score(self, results: Results) -> float:
        if not results.entity_types:
            return 1.0
        if self.goals is None:
            return results.metrics(self.strategy).f1
        warn_of_mistyped("a goal", self.goals, results.entity_types)
        return min(results.score(self.goals, require_all_types=False), 1.0)

    def _predicted(self, output: Any, text: str | None) -> Documents:
        if isinstance(output, str):
            try:
                output = json.loads(output)
            except (ValueError, RecursionError):
                raise SpanEvalError(
                    f"{short_repr(output)} is not JSON. Give a list of mentions, or [] for none."
                ) from None
        raw = read_side([[] if output is None else output], self.options, kind=MENTIONS, many=True)
        return raw.with_texts(None if text is None else [text]).finished(self.options, quiet=True)


def _field(record: Any, option: str, name: str, optional: bool = False) -> Any:
    """A field of a `dspy.Example`, a `dspy.Prediction`, a dict or any other object."""
    fields = dict(record.items()) if hasattr(record, "items") else getattr(record, "__dict__", {})
    if name not in fields and not optional:
        raise SpanEvalError(f"there is no field {name!r}. Set `{option}`. {suggestion(name, fields)}")
    return fields.get(name)
