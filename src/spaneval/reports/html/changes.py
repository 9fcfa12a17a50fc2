"""What changed from one run to the next under one strategy: by type, and as a listing."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from spaneval.analysis.diagnosis import NONE
from spaneval.analysis.diff import Diff
from spaneval.analysis.mistakes import QuotedSpan, in_words
from spaneval.analysis.scored import ScoredCorpus
from spaneval.core.counts import Counts, Metrics, metrics_of
from spaneval.core.matching import mask_of
from spaneval.reports.diff import changes_table
from spaneval.reports.html.listing import Entry, Listing, Phrase, phrases, quotes_itself
from spaneval.reports.html.marks import UNDRAWN, Layer, layers
from spaneval.reports.html.scores import commonest
from spaneval.reports.html.sheets import Link, Sheet, figure
from spaneval.reports.scores import percent, row_heading
from spaneval.scoring.goals import OVERALL
from spaneval.strategies import Strategy

MEANINGS = {
    "Fixed": "true entities that earn more than they did.",
    "Broken": "those that earn less.",
    "New spurious": "predictions without a partner that only the new run has.",
    "Gone spurious": "those that only the old run has.",
}


class Changes:
    """`pairing` is the strategy itself, unless that has no single pairing of entities."""

    meanings = MEANINGS

    def __init__(self, new: ScoredCorpus, old: ScoredCorpus, strategy: Strategy, pairing: Strategy) -> None:
        self.name, self.pairing_name, self._heading = strategy.name, pairing.name, row_heading(new)
        self._diff, self._counts = Diff(new, old, pairing), [own.raw_counts(strategy) for own in (old, new)]
        self._columns = self._diff.columns(reach=0)
        self.old, self.new = (_metrics(own, None) for own in self._counts)

    @property
    def gain(self) -> str:
        return _gain(self.old, self.new)

    def sheet(self) -> Sheet:
        table = changes_table(self._columns)
        overall, *by_type = table.rows
        kinds = [heading.lower() for heading in table.headings[1:]]
        chosen = commonest(np.array([row[1:] for row in by_type], dtype=float).reshape(-1, len(kinds)).sum(axis=1))
        rows = [self._row(None, dict(zip(kinds, overall[1:], strict=True)))]
        rows += [self._row(str(by_type[at][0]), dict(zip(kinds, by_type[at][1:], strict=True))) for at in chosen]
        notes = [*table.notes, f"Only {len(chosen)} of the {len(by_type):,} types with changes are listed."]
        headings = [self._heading, "Old F1 (%)", "New F1 (%)", "Gain", *table.headings[1:]]
        return Sheet(headings, rows, notes if len(chosen) < len(by_type) else table.notes, total=0)

    def listing(self) -> Listing:
        diff = self._diff
        rows = (dict(zip(self._columns, row, strict=True)) for row in zip(*self._columns.values(), strict=True))
        # Of the old predictions, only those that are part of a change are drawn.
        old, earlier = layers(diff.old)[1], diff.old.pred[diff.old_rows[diff.old_rows != NONE]]
        status = np.where(mask_of(earlier[earlier != NONE], len(old.spans)), old.status, UNDRAWN)
        drawn = [*layers(diff.new), Layer("old", old.spans, status)]
        has_quotes = quotes_itself(diff.new.pairs) or quotes_itself(diff.old.pairs)
        return Listing("change", list(map(_entry, rows)), drawn, diff.new.pairs.texts, has_quotes, self.pairing_name)

    def _row(self, name: str | None, changes: Mapping[str, Any]) -> list[str | Link]:
        old, new = (_metrics(own, name) for own in self._counts)
        filters = {} if name is None else {"type": name}
        counts = (figure(count, kind=kind, **filters) for kind, count in changes.items())
        return [OVERALL if name is None else name, percent(old.f1), percent(new.f1), _gain(old, new), *counts]


def _metrics(counts: Counts, name: str | None) -> Metrics:
    row = counts.overall if name is None else counts.row(name)
    return Metrics() if row is None else metrics_of(row.tolist())


def _gain(old: Metrics, new: Metrics) -> str:
    return f"{100 * (new.f1 - old.f1):+z.1f}"


def _entry(row: Mapping[str, Any]) -> Entry:
    span = QuotedSpan(row["type"], row["start"] or 0, row["end"] or 0, row["text"])
    line, kind = list(phrases([span])), in_words(row["change"])
    tags = [f"kind={kind}", f"type={span.type}", *(f"pred={row[own]}" for own in ("old_type", "new_type") if row[own])]
    if row["old_outcome"] and row["new_outcome"]:  # only a true entity is in both runs
        line += [_fate(row, "old", ": was"), _fate(row, "new", ", now")]
        tags.append(f"true={span.type}")
    return Entry(row["document"], span.start, span.end, kind, tuple(line), (tuple(tags),))


def _fate(row: Mapping[str, Any], run: str, lead: str) -> Phrase:
    """What one run made of a true entity, with whatever of its prediction differs."""
    kind, name, text = (row[f"{run}_{column}"] for column in ("kind", "type", "text"))
    if kind is None:
        return f"{lead} correct", "", ""
    shown = QuotedSpan("" if name in (None, row["type"]) else name, 0, 0, None if text == row["text"] else text)
    words, shown_type, quote = next(phrases([shown], f"{lead} {in_words(kind)}"))
    return words + " " * bool(shown_type or quote), shown_type, quote
