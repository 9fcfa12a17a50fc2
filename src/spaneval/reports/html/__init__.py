"""The HTML report: one page that loads nothing from anywhere else."""

import base64
import hashlib
import math
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from spaneval.analysis.diagnosis import KINDS
from spaneval.analysis.mistakes import Mistakes, check_count, in_words
from spaneval.analysis.scored import ScoredCorpus
from spaneval.analysis.thresholds import Curve, threshold_curves
from spaneval.core.arrays import Floats
from spaneval.core.counts import ACTUAL, POSSIBLE, SCORE_NAMES, Counts, metrics_of
from spaneval.core.exceptions import SpanEvalError
from spaneval.corpus.warnings import long_predictions_warning
from spaneval.reports.errors import frequent_table, kinds_table
from spaneval.reports.escaping import for_terminal
from spaneval.reports.html.documents import worst_documents
from spaneval.reports.html.figures import matrix, plot
from spaneval.reports.scores import (
    CHARACTER_NOTE,
    OVERALL,
    SCORE_HEADINGS,
    goals_table,
    percent,
    ratio_text,
    score_rows,
)
from spaneval.reports.table import Cell, Table
from spaneval.scoring.goals import ALL_TYPES, Goal, GoalsLike, as_goals, bottleneck, guards_against_long_predictions
from spaneval.scoring.scorer import Scorer
from spaneval.strategies import EntityCountStrategy, Strategy, Strict, TextCoverage
from spaneval.support.files import AnyPath, check_kind

_START_OF_A_REPORT = rb"\s*<!DOCTYPE html>[^\0]{0,300}default-src 'none'; img-src data:; style-src 'unsafe-inline'; "
MOST_FREQUENT = 8
MAX_TYPE_ROWS = 200
COUNTS = ("possible", "actual", "correct", "incorrect", "missed", "spurious")


def check_is_report(path: AnyPath) -> None:
    """Refuse to replace a file that is not an earlier report."""
    check_kind(path, "a report that spaneval wrote", _START_OF_A_REPORT)


def report_page(
    scored: ScoredCorpus, strategies: Sequence[Strategy], goals: GoalsLike | None, title: str, max_documents: int
) -> str:
    check_count("max_documents", max_documents)
    corpus, resolved_goals = scored.corpus, [] if goals is None else as_goals(goals)
    guarded = guards_against_long_predictions(resolved_goals)
    counts = [scored.counts(strategy, quiet=guarded) for strategy in strategies]
    achieved = [] if goals is None else scored.goal_results(goals)
    pairing = next((strategy for strategy in strategies if isinstance(strategy, EntityCountStrategy)), Strict())
    mistakes = Mistakes(scored.diagnosis(pairing))
    everything = np.arange(len(mistakes))
    documents = worst_documents(mistakes, scored.ids, max_documents)
    return (
        _environment()
        .get_template("report.html")
        .render(
            title=title,
            pairs=corpus.pairs,
            notices=list(
                _notices(scored, [] if guarded else [*strategies, *(goal.strategy for _, goal in resolved_goals)])
            ),
            scores=[_scores(strategy, table) for strategy, table in zip(strategies, counts, strict=True)],
            signatures=[scored.signature(strategy) for strategy in strategies],
            goals=goals_table(achieved) if achieved else None,
            bottleneck=bottleneck(achieved),
            pairing=pairing.name,
            n_errors=len(mistakes),
            kinds=kinds_table(mistakes, everything),
            frequent=frequent_table(mistakes, everything, MOST_FREQUENT, at_least=2),
            matrix=matrix(mistakes.diagnosis),
            thresholds=_thresholds(scored.scorer, strategies[0], resolved_goals),
            documents=documents,
            n_faulty_documents=len(np.unique(mistakes.doc)),
            kind_choices=[KINDS[code] for code in np.unique(mistakes.kind)],
            type_codes={name: code for code, name in enumerate(corpus.pairs.true.types)},
        )
    )


@cache
def _environment() -> Environment:
    loader = PackageLoader(__name__)
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    script = loader.get_source(environment, "report.js")[0]
    environment.globals |= {
        "script": Markup(script),
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    }
    environment.filters |= {
        "table": lambda table: Markup(table.render("html")),  # a Table escapes its own cells
        "printable": lambda text: for_terminal(str(text)),
        "number": "{:,}".format,
        "percent": percent,
        "in_words": in_words,
    }
    return environment


def _notices(scored: ScoredCorpus, unguarded: Sequence[Strategy]) -> Iterator[str]:
    """What a reader of the page should know, who has not seen the warnings."""
    inflated = (long_predictions_warning(s.name, scored.raw_counts(s).overall) for s in unguarded)
    for message in (*scored.warnings(), *islice(filter(None, inflated), 1)):
        yield message[0].upper() + message[1:]
    if scored.stats.repairs:
        yield f"Runs of tags that break their scheme, such as an I- straight after an O: {scored.stats.repairs:,}."
    if scored.stats.unplaced:
        yield f"Predicted mentions that are not in their text, and count as spurious: {scored.stats.unplaced:,}."


def _scores(strategy: Strategy, counts: Counts) -> dict[str, Any]:
    rows = score_rows(counts, [*SCORE_NAMES, *COUNTS], digits=1)
    for row in rows:
        row[-len(COUNTS) :] = [
            f"{round(count, 1):,}" for count in row[-len(COUNTS) :] if isinstance(count, int | float)
        ]
    note = f"Macro F1: {percent(counts.average(weighted=False).f1)}%."
    if isinstance(strategy, TextCoverage):
        note += f" {CHARACTER_NOTE}"
    if len(counts.types) > MAX_TYPE_ROWS:
        left_out = {counts.types[code] for code in _rarest(counts.by_type[:, POSSIBLE] + counts.by_type[:, ACTUAL])}
        rows = [row for row in rows if row[0] not in left_out or row[0] == OVERALL]
        note += f" Only the {MAX_TYPE_ROWS} commonest of {len(counts.types):,} types are listed."
    table = Table(["Entity Type", *SCORE_HEADINGS, *map(str.title, COUNTS)], rows, notes=[note])
    return {"name": strategy.name, "overall": metrics_of(counts.overall.tolist()), "table": table}


def _rarest(frequency: Floats) -> list[int]:
    return (-frequency).argsort(kind="stable")[MAX_TYPE_ROWS:].tolist()


def _thresholds(scorer: Scorer, strategy: Strategy, goals: Sequence[tuple[str, Goal]]) -> dict[str, Any] | None:
    confidence = scorer.pairs.pred.score
    if confidence is None or len(np.unique(confidence[~np.isnan(confidence)])) < 2:
        return None
    if np.isinf(confidence).any():
        return {"problem": "some confidences are infinite."}
    try:
        curves = threshold_curves(scorer, strategy, goals)
    except SpanEvalError as error:
        return {"problem": str(error)}
    headings = ["Entity Type", "Best cut-off", *SCORE_HEADINGS, "F1, no cut-off", *(["Goal score"] if goals else [])]
    rows = [_best_row(curve)[: len(headings)] for curve in curves[: MAX_TYPE_ROWS + 1]]
    return {"problem": None, "plot": plot(curves[0]), "cutoff": rows[0][1], "table": Table(headings, rows)}


def _best_row(curve: Curve) -> list[Cell]:
    best = curve.best
    shares = curve.precision[best], curve.recall[best], curve.f1[best], curve.f1[0]
    name = OVERALL if curve.entity_type == ALL_TYPES else curve.entity_type
    score = None if np.isnan(curve.score[best]) else ratio_text(curve.score[best])
    return [name, _short_cutoff(curve), *map(percent, shares), score]


def _short_cutoff(curve: Curve) -> str:
    """The best cut-off in few digits. It is rounded down, and only so far that it keeps the same predictions."""
    if curve.best == 0 and curve.entity_type == ALL_TYPES:
        return "none"
    exact = float(curve.threshold[curve.best])
    below = curve.threshold[curve.best - 1] if curve.best else -np.inf
    candidates = (math.floor(exact * 10**digits + 1e-9) / 10**digits for digits in range(2, 10))
    return str(next((cutoff for cutoff in candidates if below < cutoff <= exact), exact))
