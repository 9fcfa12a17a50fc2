"""The tables of a redaction."""

from spaneval.analysis.leaks import Redaction, protection_signature
from spaneval.analysis.quoting import shortened
from spaneval.reports.scores import floored, input_notes
from spaneval.reports.table import Cell, Table


def protection_table(redaction: Redaction, group_by: str | None, by_type: bool, confidence: float) -> Table:
    """Overall and then, if asked for, by type. Shares are rounded down."""
    named = [*redaction.shares(group_by, False).items(), *(redaction.shares(group_by, True).items() if by_type else ())]
    rows: list[list[Cell]] = [
        [
            name,
            unit,
            int(own.total),
            int(own.found),
            floored(100 * own.share, 2),
            floored(100 * own.lower_bound(confidence), 2),
        ]
        for name, shares in named
        for unit, own in shares.items()
    ]
    hidden, total = redaction.other_text()
    notes = [
        f"At least: the one-sided {100 * confidence:g}% bound, with documents as the independent unit.",
        f"Other text that is hidden: {hidden:,} of {total:,} characters ({hidden / (total or 1):.2%}).",
        *input_notes(redaction.scored),
        f"Signature: {protection_signature(redaction, group_by, confidence)}",
    ]
    headings = ["Entity Type", "Unit", "Total", "Protected", "Share (%)", "At least (%)"]
    return Table(headings, rows, notes=notes, text_columns=2)


def leaks_table(redaction: Redaction, limit: int | None) -> Table:
    leaks = redaction.leaks()
    rows: list[list[Cell]] = [
        [
            str(name),
            kind,
            f"{start}:{end}",
            " ".join(f"{a}:{b}" for a, b in parts) if visible is None else shortened(visible),
        ]
        for name, kind, start, end, visible, parts in zip(
            *(leaks[key] for key in ("id", "type", "start", "end", "visible", "visible_spans")), strict=True
        )
    ]
    notes = (
        [f"Those are the first {limit:,} of {len(rows):,} leaks."] if limit is not None and limit < len(rows) else []
    )
    return Table(
        ["Document", "Type", "Entity", "Visible"],
        rows[:limit],
        notes=notes if rows else ["Nothing leaks."],
        text_columns=4,
    )
