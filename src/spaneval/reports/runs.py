"""The table of systems by data sets."""

from collections.abc import Mapping, Sequence

from spaneval.analysis.ranking import Question
from spaneval.analysis.seeds import Cell as Scores
from spaneval.reports.leaderboard import METRIC_NAMES
from spaneval.reports.table import Bold, Cell, Table

BEHIND, AHEAD, MISSING = "†", "‡", "–"
Cells = Mapping[str, Mapping[str, Scores]]  # by data set, and then by system


def means_of(cells: Cells, systems: Sequence[str]) -> dict[str, float]:
    """Each system's mean over the data sets, where it has them all."""
    complete = (name for name in systems if all(name in own for own in cells.values()))
    return {name: sum(own[name].mean for own in cells.values()) / len(cells) for name in complete}


def runs_table(cells: Cells, systems: Sequence[str], question: Question, alpha: float, notes: Sequence[str]) -> Table:
    def column(means: Mapping[str, float], texts: Mapping[str, str]) -> list[Cell]:
        best = max(means.values(), default=None)
        return [
            MISSING if name not in means else (Bold if means[name] == best else str)(texts[name]) for name in systems
        ]

    columns = [
        column(
            {name: cell.mean for name, cell in own.items()}, {name: _text(cell, alpha) for name, cell in own.items()}
        )
        for own in cells.values()
    ]
    if len(cells) > 1:
        means = means_of(cells, systems)
        columns.append(column(means, {name: f"{100 * mean:.2f}" for name, mean in means.items()}))
    against = (
        f"{BEHIND} behind the best"
        if question.baseline is None
        else f"{BEHIND} behind {question.baseline}, {AHEAD} ahead of it"
    )
    legend = f"Bold or *: the best. {against}, at p <= {alpha:g} after correction within the data set."
    legend += f" {MISSING} not run." if any(MISSING in own for own in columns) else ""
    return Table(
        ["System", *cells, *(["Mean"] if len(cells) > 1 else [])],
        [[name, *row] for name, *row in zip(systems, *columns, strict=True)],
        f"{METRIC_NAMES[question.metric][0].upper()}{METRIC_NAMES[question.metric][1:]} (%), mean ± sd over seeds",
        [legend, *notes],
        booktabs=True,
    )


def _text(cell: Scores, alpha: float) -> str:
    spread = f" ± {100 * cell.sd:.2f}" if len(cell.scores) > 1 else ""
    return f"{100 * cell.mean:.2f}{spread}{(BEHIND if cell.lead < 0 else AHEAD) if cell.p_value <= alpha else ''}"
