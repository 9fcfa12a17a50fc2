"""The changes between two runs, as a table and as lines for the terminal."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from spaneval.analysis.diff import CHANGED, CHANGES
from spaneval.analysis.mistakes import in_words
from spaneval.analysis.quoting import shortened
from spaneval.reports.escaping import for_terminal
from spaneval.reports.table import Cell, Table
from spaneval.scoring.goals import OVERALL


def changes_table(columns: Mapping[str, list[Any]]) -> Table:
    """The number of changes of each kind, by type."""
    counts, totals = Counter(zip(columns["type"], columns["change"], strict=True)), Counter(columns["change"])
    kinds = [kind for kind in CHANGES if kind != CHANGED or totals[kind]]
    rows: list[list[Cell]] = [[name, *(counts[name, kind] for kind in kinds)] for name in sorted(set(columns["type"]))]
    notes = ["Changed: missed in one run, and wrongly marked in the other."] if totals[CHANGED] else []
    return Table(
        ["Type", *(in_words(kind).capitalize() for kind in kinds)],
        [[OVERALL, *map(totals.__getitem__, kinds)], *rows],
        notes=notes,
    )


def change_lines(row: Mapping[str, Any]) -> Iterator[str]:
    place = "" if row["start"] is None else f" at {row['start']}:{row['end']}"
    yield for_terminal(f"{row['id']}{place}  {in_words(row['change'])}  {_span(row['type'], row['text'])}")
    for run in ("old", "new") if row["old_outcome"] and row["new_outcome"] else ():
        predicted = (
            f": {_span(row[f'{run}_type'], row[f'{run}_text'])}" if row[f"{run}_type"] and row[f"{run}_kind"] else ""
        )
        yield for_terminal(f"  {run}  {in_words(row[f'{run}_kind'] or 'correct')}{predicted}")
    if row["context"]:
        yield for_terminal(f"  in   {shortened(row['context'], 400)}")


def _span(name: str, text: str | None) -> str:
    return name if text is None else f'{name} "{shortened(text)}"'
