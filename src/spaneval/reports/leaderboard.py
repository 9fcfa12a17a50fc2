"""The tables of a comparison."""

from collections.abc import Sequence

from spaneval.analysis.groups import Groups
from spaneval.analysis.ranking import Standing, can_tell_apart
from spaneval.analysis.significance import Resampling
from spaneval.reports.scores import SCORE_HEADINGS
from spaneval.reports.table import Cell, Table


def leaderboard_table(strategy_name: str, standings: Sequence[Standing], resampling: Resampling) -> Table:
    """One strategy's standings, in percent."""
    best_f1 = standings[0].estimates["f1"]
    rows: list[list[Cell]] = []
    for standing in standings:
        percent = {name: 100 * value for name, value in standing.estimates.items()}
        row: list[Cell] = [standing.name, percent["precision"], percent["recall"], percent["f1"]]
        row.append(f"{percent['f1_low']:.2f} to {percent['f1_high']:.2f}")
        if standing.estimates["f1"] == best_f1:
            row += [None, "best"]
        else:
            p_value = f"{standing.p_value:.3f}" if standing.p_value >= 0.001 else "<0.001"
            row += [p_value, "behind" if standing.significantly_behind else "not significantly behind"]
        rows.append(row)
    headings = ["System", *SCORE_HEADINGS, f"{100 * resampling.confidence:g}% interval", "p", "Against the best"]
    width = len(headings) if len(standings) > 1 else -2
    return Table(headings[:width], [row[:width] for row in rows], f"Strategy: {strategy_name}")


def method_notes(n_systems: int, groups: Groups, resampling: Resampling) -> list[str]:
    """What the intervals and p-values are."""
    units = f"{groups.size:,} groups of documents" if groups.name else "documents"
    notes = [f"Intervals: bootstrap of F1 over {units}, widened to Clopper-Pearson bounds."]
    if n_systems > 1:
        notes.append(
            f"p: paired permutation test, corrected for all pairs of systems; behind means p <= {resampling.alpha:g}."
        )
    if not can_tell_apart(n_systems, groups.size, resampling):
        notes.append(f"No gap can be significant with so few {'groups' if groups.name else 'documents'}.")
    return notes
