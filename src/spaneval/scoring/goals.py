"""Targets for precision and recall, and how near a result comes to them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import isclose
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from spaneval.core.counts import Metrics
from spaneval.core.exceptions import SpanEvalError, check_choice, file_error, located, short_repr
from spaneval.scoring.names import as_single_strategy
from spaneval.strategies import Strategy, TextCoverage

ALL_TYPES = "*"
OTHER_TYPES = "(other types)"  # the row of a `Backstop`
MEASURES = ("recall", "precision")
MAX_DIGITS = 15


@dataclass(frozen=True, init=False)
class Goal:
    """A target for recall, precision or both, each in (0, 1], under one strategy.

    >>> Goal("contains", recall=0.95).strategy.name
    'contains'
    """

    strategy: Strategy
    recall: float | None
    precision: float | None

    def __init__(self, strategy: Strategy | str, recall: float | None = None, precision: float | None = None) -> None:
        if recall is None and precision is None:
            raise SpanEvalError("a goal needs a target. Give it `recall`, `precision` or both.")
        object.__setattr__(self, "strategy", as_single_strategy(strategy))
        for measure, target in zip(MEASURES, (recall, precision), strict=True):
            if target is not None and (isinstance(target, bool) or not isinstance(target, Real) or not 0 < target <= 1):
                raise SpanEvalError(f"{measure}={short_repr(target)} must be a number in (0, 1]; write 90% as 0.9.")
            object.__setattr__(self, measure, None if target is None else float(target))


GoalsLike: TypeAlias = Mapping[str, Goal | Mapping[str, Any] | Sequence[Goal | Mapping[str, Any]]] | str | Path


class GoalResult(NamedTuple):
    """A goal and what was achieved. `metrics` is None for a type that neither side has."""

    entity_type: str
    goal: Goal
    metrics: Metrics | None

    @property
    def ratios(self) -> dict[str, float]:
        """Achieved over target, for each measure that has a target."""
        if self.metrics is None:
            return {}
        targets = {measure: getattr(self.goal, measure) for measure in MEASURES}
        ratios = {measure: getattr(self.metrics, measure) / target for measure, target in targets.items() if target}
        # Fractional credit is summed with rounding, which must not fail a goal that is met exactly.
        return {measure: 1.0 if isclose(ratio, 1, rel_tol=1e-12) else ratio for measure, ratio in ratios.items()}

    def digits(self, measure: str, at_least: int) -> int:
        """The decimals that a figure needs, for its rounding not to cross the target."""
        achieved, target, is_met = (
            getattr(self.metrics, measure),
            getattr(self.goal, measure),
            self.ratios[measure] >= 1,
        )
        return next((n for n in range(at_least, MAX_DIGITS) if (round(achieved, n) >= target) == is_met), MAX_DIGITS)


def bottleneck(results: Sequence[GoalResult]) -> tuple[float, GoalResult, str] | None:
    """The smallest ratio, with its goal and its measure; None when every goal's type is absent."""
    ratios = [(ratio, result, measure) for result in results for measure, ratio in result.ratios.items()]
    return min(ratios, key=lambda candidate: candidate[0], default=None)


def as_goals(goals: GoalsLike) -> list[tuple[str, Goal]]:
    """Each goal with its type, from Goal objects, plain dicts, or the path of a JSON or TOML file."""
    if isinstance(goals, str | Path):
        return _read_goals(Path(goals))
    if not isinstance(goals, Mapping) or not goals:
        example = "{'PER': {'strategy': 'strict', 'recall': 0.9}}"
        raise SpanEvalError(f"goals must map at least one type to a goal, as in {example}; got {short_repr(goals)}.")
    resolved = []
    for entity_type, value in goals.items():
        with located(within=f"goal for {entity_type!r}"):
            if not isinstance(entity_type, str):
                raise SpanEvalError("this is not the name of a type. Use one name, or '*' for all.")
            several = value if isinstance(value, list | tuple) and value else [value]
            resolved += [(entity_type, _as_goal(goal)) for goal in several]
    return resolved


def goals_by_type(goals: GoalsLike) -> dict[str, list[Goal]]:
    """Goals that are checked now, and that stay the same though their file changes later."""
    by_type: dict[str, list[Goal]] = {}
    for entity_type, goal in as_goals(goals):
        by_type.setdefault(entity_type, []).append(goal)
    return by_type


def guards_against_long_predictions(goals: Sequence[tuple[str, Goal]]) -> bool:
    """Whether some goal is one that marking too much text would fail."""
    return any(isinstance(goal.strategy, TextCoverage) and goal.precision for _, goal in goals)


def _as_goal(goal: object) -> Goal:
    if isinstance(goal, Goal):
        return goal
    if not isinstance(goal, Mapping):
        raise SpanEvalError(f"{short_repr(goal)} is no goal. Write {{'strategy': 'strict', 'recall': 0.9}}.")
    for key in goal:
        check_choice("key", key, ("strategy", *MEASURES))
    if "strategy" not in goal:
        raise SpanEvalError("it names no strategy. Add one, such as 'strategy': 'strict'.")
    return Goal(**goal)


def _read_goals(path: Path) -> list[tuple[str, Goal]]:
    import json
    import tomllib

    try:
        text = path.read_text(encoding="utf-8-sig")
        is_toml = path.suffix.lower() == ".toml"
        goals = tomllib.loads(text) if is_toml else json.loads(text, object_pairs_hook=_without_repeated_keys)
        if not isinstance(goals, dict):
            raise SpanEvalError("the file must map types to goals.")
        return as_goals(goals)
    except (OSError, ValueError, RecursionError) as error:
        raise file_error(path, None, f"cannot read goals from this JSON or .toml file: {error}") from None


def _without_repeated_keys(items: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(items)
    if len(record) < len(items):
        raise SpanEvalError("a key is repeated. To give a type several goals, put them in a list.")
    return record
