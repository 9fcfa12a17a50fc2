"""Whether the goals are met, one target at a time."""

from collections.abc import Sequence
from typing import NamedTuple

from spaneval.reports.html.sheets import Sheet
from spaneval.reports.scores import OTHER_TYPES_NOTE, percent, ratio_text
from spaneval.scoring.goals import ALL_TYPES, MEASURES, OTHER_TYPES, GoalResult, bottleneck

MET, UNMET = "✓ met", "✗ not met"


class Verdict(NamedTuple):
    """`is_met` is None where no goal's type occurs. `sentence` names the bottleneck."""

    is_met: bool | None
    sentence: str
    sheet: Sheet


def verdict(results: Sequence[GoalResult]) -> Verdict:
    rows = [_row(result, measure) for result in results for measure in MEASURES if getattr(result.goal, measure)]
    notes = ["A score is achieved / target, so 1 or more meets the goal."]
    if any(result.entity_type == OTHER_TYPES for result in results):
        notes.append(OTHER_TYPES_NOTE)
    headings = ["Type", "Measure", "Strategy", "Achieved (%)", "Target (%)", "Score", "Verdict"]
    sheet, worst = Sheet(headings, rows, notes, text_columns=3), bottleneck(results)
    if worst is None:
        return Verdict(None, "Neither side has any of the types that the goals name.", sheet)
    ratio, result, measure = worst
    name, _, strategy, achieved, target, *_ = _row(result, measure)
    sentence = f"The bottleneck is {measure} for {name} under {strategy}: {achieved}% against a target of {target}%."
    return Verdict(ratio >= 1, sentence, sheet)


def _row(result: GoalResult, measure: str) -> list[str]:
    goal = result.goal
    names = ["all types" if result.entity_type == ALL_TYPES else result.entity_type, measure, goal.strategy.name]
    target = f"{100 * getattr(goal, measure):.12g}"
    if result.metrics is None:
        return [*names, "", target, "", "absent"]
    achieved = percent(getattr(result.metrics, measure), result.digits(measure, at_least=3) - 2)
    ratio = result.ratios[measure]
    return [*names, achieved, target, ratio_text(ratio), MET if ratio >= 1 else UNMET]
