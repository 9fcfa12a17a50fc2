"""The HTML report: one page that loads nothing from anywhere else."""

import base64
import hashlib
import math
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from spaneval.analysis.diagnosis import KINDS
from spaneval.analysis.mistakes import Mistakes, check_count, in_words
from spaneval.analysis.thresholds import Curve, threshold_curves
from spaneval.census import long_predictions_concern
from spaneval.core.counts import Counts, Metrics, metrics_of
from spaneval.core.exceptions import SpanEvalError
from spaneval.goals import ALL_TYPES, Goal, GoalsLike, as_goals, bottleneck, guards_against_long_predictions
from spaneval.reports.errors import frequent_table, kinds_table
from spaneval.reports.escaping import for_terminal
from spaneval.reports.html.documents import worst_documents
from spaneval.reports.html.figures import matrix, plot
from spaneval.reports.scores import OVERALL, SCORE_HEADINGS, goals_table, shown_ratio
from spaneval.reports.table import Cell, Table
from spaneval.scoring import Scorer
from spaneval.strategies import EntityCountStrategy, Strategy, Strict, TextCoverage

if TYPE_CHECKING:
    from spaneval.results import Results

MOST_FREQUENT = 8


def report_page(
    results: "Results", strategies: Sequence[Strategy], goals: GoalsLike | None, title: str, max_documents: int
) -> str:
    check_count("max_documents", max_documents)
    corpus, resolved_goals = results._corpus, [] if goals is None else as_goals(goals)
    guarded = guards_against_long_predictions(resolved_goals)
    counts = [results._counts(strategy, quiet=guarded) for strategy in strategies]
    achieved = [] if goals is None else results._goal_results(goals)
    pairing = next((strategy for strategy in strategies if isinstance(strategy, EntityCountStrategy)), Strict())
    mistakes = Mistakes(results._diagnosis(pairing))
    everything = np.arange(len(mistakes))
    documents = worst_documents(mistakes, results._ids, max_documents)
    return (
        _environment()
        .get_template("report.html")
        .render(
            title=title,
            pairs=corpus.pairs,
            notices=list(
                _notices(results, [] if guarded else [*strategies, *(goal.strategy for _, goal in resolved_goals)])
            ),
            scores=[_scores(strategy, table) for strategy, table in zip(strategies, counts, strict=True)],
            signatures=[results.signature(strategy) for strategy in strategies],
            goals=goals_table(achieved) if achieved else None,
            bottleneck=bottleneck(achieved),
            pairing=pairing.name,
            n_errors=len(mistakes),
            kinds=kinds_table(mistakes, everything),
            frequent=frequent_table(mistakes, everything, MOST_FREQUENT, at_least=2),
            matrix=matrix(mistakes.diagnosis),
            thresholds=_thresholds(results._scorer, strategies[0], resolved_goals),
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
        "percent": _percent,
        "in_words": in_words,
    }
    return environment


def _notices(results: "Results", unguarded: Sequence[Strategy]) -> Iterator[str]:
    """What a reader of the page should know, who has not seen the warnings."""
    inflated = (long_predictions_concern(s.name, results._raw_counts(s).overall) for s in unguarded)
    for concern in (*results._census.concerns(results._corpus.options), *islice(filter(None, inflated), 1)):
        yield concern[0].upper() + concern[1:]
    if results.repairs:
        yield f"Runs of tags that break their scheme, such as an I- straight after an O: {results.repairs:,}."
    if results.unplaced:
        yield f"Predicted mentions that are not in their text, and count as spurious: {results.unplaced:,}."


def _scores(strategy: Strategy, counts: Counts) -> dict[str, Any]:
    def row(name: str, metrics: Metrics) -> list[Cell]:
        tallies = metrics.possible, metrics.actual, metrics.correct, metrics.incorrect, metrics.missed, metrics.spurious
        shares = metrics.precision, metrics.recall, metrics.f1
        return [name, *map(_percent, shares), *(f"{round(count, 1):,}" for count in tallies)]

    overall = metrics_of(counts.overall.tolist())
    rows = [row(name, metrics) for name, metrics in [(OVERALL, overall), *counts.metrics_by_type().items()]]
    headings = ["Entity Type", *SCORE_HEADINGS, "Possible", "Actual", "Correct", "Incorrect", "Missed", "Spurious"]
    notes = [f"Macro F1: {_percent(counts.average(weighted=False).f1)}%."]
    notes += ["The counts are of characters, or of tokens for bare tags."] * isinstance(strategy, TextCoverage)
    return {"name": strategy.name, "overall": overall, "table": Table(headings, rows, notes=[" ".join(notes)])}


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
    headings = ["Entity Type", "Best cut-off", *SCORE_HEADINGS, "F1, no cut-off", *["Goal score"] * bool(goals)]
    rows = [_best_row(curve)[: len(headings)] for curve in curves]
    return {"problem": None, "plot": plot(curves[0]), "cutoff": rows[0][1], "table": Table(headings, rows)}


def _best_row(curve: Curve) -> list[Cell]:
    best = curve.best
    shares = curve.precision[best], curve.recall[best], curve.f1[best], curve.f1[0]
    name = OVERALL if curve.entity_type == ALL_TYPES else curve.entity_type
    score = None if np.isnan(curve.score[best]) else shown_ratio(curve.score[best])
    return [name, _short_cutoff(curve), *map(_percent, shares), score]


def _short_cutoff(curve: Curve) -> str:
    """The best cut-off in few digits. It is rounded down, and only so far that it keeps the same predictions."""
    if curve.best == 0 and curve.entity_type == ALL_TYPES:
        return "none"
    exact = float(curve.threshold[curve.best])
    below = curve.threshold[curve.best - 1] if curve.best else -np.inf
    candidates = (math.floor(exact * 10**digits + 1e-9) / 10**digits for digits in range(2, 10))
    return str(next((cutoff for cutoff in candidates if below < cutoff <= exact), exact))


def _percent(share: float) -> str:
    return f"{100 * share:.1f}"
