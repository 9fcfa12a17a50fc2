"""The tables of `report` and `report_goals`."""

from collections.abc import Sequence

from spaneval.core.counts import Counts, Metrics, metrics_of
from spaneval.goals import MEASURES, GoalResult, bottleneck
from spaneval.reports.table import Cell, Table
from spaneval.strategies import Strategy, TextCoverage
from spaneval.strategy_names import PerType

OVERALL = "Overall"
COUNT_HEADINGS = ("Number", "Missed", "Spurious")
SCORE_HEADINGS = ("Precision (%)", "Recall (%)", "F1 (%)")
MARK = " ←"


def overview_table(strict: Counts, lenient: Counts, touching: Counts, digits: int) -> Table:
    """Precision and recall as the range between Strict and AnyOverlap."""
    rows = [
        [
            name,
            *_counts(untouched),
            _range(low.precision, high.precision, digits),
            _range(low.recall, high.recall, digits),
        ]
        for (name, low), (_, high), (_, untouched) in zip(*map(_rows, (strict, lenient, touching)), strict=True)
    ]
    note = "± spans the range from Strict to AnyOverlap. It is not a confidence interval."
    return Table(["Entity Type", *COUNT_HEADINGS, *SCORE_HEADINGS[:2]], rows, "Strategies: Strict, AnyOverlap", [note])


def strategy_table(strategy: Strategy, counts: Counts, digits: int) -> Table:
    """Counts and scores under one strategy, or under one for each type."""
    rows: list[list[Cell]] = [
        [
            name,
            *_counts(metrics),
            *(_percent(score, digits) for score in (metrics.precision, metrics.recall, metrics.f1)),
        ]
        for name, metrics in _rows(counts)
    ]
    headings = ["Entity Type", *COUNT_HEADINGS, *SCORE_HEADINGS]
    used = strategy.of_types(counts.types) if isinstance(strategy, PerType) else [strategy]
    notes = ["The counts are of characters, or of tokens for bare tags."] * any(
        isinstance(s, TextCoverage) for s in used
    )
    if not isinstance(strategy, PerType):
        return Table(headings, rows, f"Strategy: {strategy}", notes)
    headings.insert(1, "Strategy")
    for row, name in zip(rows, ["mixed", *map(str, used)], strict=True):
        row.insert(1, name)
    return Table(headings, rows, notes=notes, text_columns=2)


def goals_table(results: Sequence[GoalResult]) -> Table:
    """Each goal beside what was achieved."""
    worst = bottleneck(results)
    rows: list[list[Cell]] = [[f"{OVERALL} (goals)", *[None] * 6, shown_ratio(worst[0]) + MARK if worst else "absent"]]
    for result in results:
        row: list[Cell] = [result.entity_type, str(result.goal.strategy)]
        for measure in MEASURES:
            ratio = result.ratios.get(measure)
            mark = MARK if worst and ratio == worst[0] else ""
            achieved = "absent" if result.metrics is None else getattr(result.metrics, measure)
            row += [
                achieved,
                _target(getattr(result.goal, measure)),
                None if ratio is None else shown_ratio(ratio) + mark,
            ]
        rows.append(row)
    headings = ["Entity Type", "Strategy", "Recall", "R-Target", "R-Score", "Precision", "P-Target", "P-Score"]
    return Table(headings, rows, notes=["Each score is achieved / target, and ← marks the lowest."], text_columns=2)


def _rows(counts: Counts) -> list[tuple[str, Metrics]]:
    return [(OVERALL, metrics_of(counts.overall.tolist())), *counts.metrics_by_type().items()]


def _counts(metrics: Metrics) -> list[Cell]:
    return [metrics.possible, metrics.missed, metrics.spurious]


def _percent(share: float, digits: int) -> str:
    return f"{100 * share:.{digits}f}"


def _range(one: float, other: float, digits: int) -> str:
    return f"{_percent((one + other) / 2, digits)} ± {_percent(abs(one - other) / 2, digits)}"


def shown_ratio(ratio: float) -> str:
    # A goal that is just missed must not be rounded up to one that is met.
    return f"{min(ratio, 0.99) if ratio < 1 else ratio:.2f}"


def _target(target: float | None) -> Cell:
    return target if target is None or round(target, 2) == target else str(target)
