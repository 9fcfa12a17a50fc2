"""Several systems, seeds and data sets: a paper's table."""

import json
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from spaneval.analysis.ranking import Question, with_enough_permutations
from spaneval.analysis.same_gold import check_comparable, describe_gold
from spaneval.analysis.seeds import Cell, cells_of
from spaneval.analysis.significance import BOUNDS, METRICS, Resampling
from spaneval.comparison import FORMATS, groups_of, shared_settings
from spaneval.core.exceptions import SpanEvalError, about_system, check_choice, located, name_repr
from spaneval.reports.printable import Printable
from spaneval.reports.runs import means_of, runs_table
from spaneval.reports.table import Table
from spaneval.results import Results
from spaneval.scoring.names import StrategyLike, as_strategies
from spaneval.strategies import Strategy

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 1
RUN_OPTIONS = ("baseline", "metric", "groups", "resamples", "permutations", "confidence", "seed")
Runs = dict[str, dict[str, list[Results]]]  # by system, and then by data set


def compare_runs(
    runs: Mapping[str, Mapping[str, Results | Iterable[Results]]],
    baseline: str | None = None,
    metric: str = "f1",
    *,
    strategy: StrategyLike = "strict",
    groups: Any = None,
    resamples: int = 1000,
    permutations: int = 10_000,
    confidence: float = 0.95,
    seed: int = 0,
) -> "RunComparison":
    """Compare systems on several data sets, with intervals and tests that allow for the seeds and for the test sets.

    With one seed for each system, a data set's figures are those of `compare`.

    Args:
        runs: For each system and each of its data sets, the `Results` of each seed.
        baseline: As in `compare`, like `metric` and all that follow.
        groups: The name of a field, False, or a dict of what `compare` takes for each data set.
    """
    checked = _checked(runs)
    check_choice("metric", metric, METRICS)
    if baseline is not None:
        check_choice("baseline", baseline, checked)
    resampling = with_enough_permutations(Resampling(resamples, permutations, confidence, seed), len(checked))
    return RunComparison(checked, one_strategy(strategy), Question(metric, baseline), resampling, groups)


class RunComparison(Printable):
    """What `compare_runs` gives. `results` holds the list of each system's `Results` on each data set."""

    def __init__(
        self, results: Runs, strategy: Strategy, question: Question, resampling: Resampling, groups: Any
    ) -> None:
        self.results, self._question, self._resampling = results, question, resampling
        self._cells: dict[str, dict[str, Cell]] = {}
        self._data: dict[str, dict[str, Any]] = {}
        self._signatures: dict[str, str] = {}  # of each run
        for dataset in dict.fromkeys(name for own in results.values() for name in own):
            systems = {name: own[dataset] for name, own in results.items() if dataset in own}
            runs = {f"{name}, run {at}": run for name, own in systems.items() for at, run in enumerate(own, 1)}
            with located(within=f"data set {dataset!r}"):
                check_comparable({name: run.scored.corpus for name, run in runs.items()})
                for name, run in runs.items():
                    with about_system(name):
                        run.metrics(strategy)  # for its warnings and errors
                units = groups_of(groups.get(dataset) if isinstance(groups, Mapping) else groups, runs.values())
                scorers = {name: [run.scored.scorer for run in own] for name, own in systems.items()}
                self._cells[dataset] = cells_of(scorers, strategy, units, resampling, question)
            self._data[dataset] = describe_gold(next(iter(runs.values())).scored.corpus)
            method = resampling.signature(units, with_tests=True, seeds="welch", **question.settings)
            self._signatures |= {
                f"{name} on {dataset}": f"{run.signature(strategy)}|{method}" for name, run in runs.items()
            }

    @property
    def metric(self) -> str:
        """What the systems are ranked and tested by."""
        return self._question.metric

    def to_pandas(self) -> "pd.DataFrame":
        """A row for each system and data set: `seeds`, the metric with its `_sd`, `_low` and `_high`, and `p_value`.

        One that was not run has 0 seeds. The frame's `attrs["mean"]` has each system's mean over the data sets.
        """
        import pandas as pd

        frame = pd.DataFrame(self._records()).set_index(["system", "dataset"])
        frame = frame.astype(dict.fromkeys(frame.columns[1:-1], float))
        frame.attrs = {"signature": self.signature(), "mean": means_of(self._cells, list(self.results))}
        return frame

    def to_dict(self) -> dict[str, Any]:
        """The same as plain values, with each seed's score, and each data set's size and fingerprint."""
        records = self._records()
        for record in records:
            cell = self._cells[record["dataset"]].get(record["system"])
            record["scores"] = list(cell.scores) if cell else []
        found = {"data": self._data, "results": records, "mean": means_of(self._cells, list(self.results))}
        return {"format_version": FORMAT_VERSION, **found, "signatures": self._signatures}

    def signature(self) -> str:
        """The settings that all runs share."""
        return shared_settings(self._signatures)[0]

    def render(self, format: str = "text") -> str:
        """The table as "text", "markdown", "latex" (with booktabs) or "html"; or unrounded, as "csv" or "json"."""
        check_choice("format", format, FORMATS)
        if format == "json":
            return json.dumps(self.to_dict(), indent=2)
        if format == "csv":
            return Table.of_records(self._records()).render("csv")
        return runs_table(
            self._cells, list(self.results), self._question, self._resampling.alpha, self._notes()
        ).render(format)

    def _records(self) -> list[dict[str, Any]]:
        names = [self._question.metric + suffix for suffix in (BOUNDS[0], "_sd", *BOUNDS[1:])] + ["p_value"]
        records = []
        for system in self.results:
            for dataset, cells in self._cells.items():
                cell = cells.get(system)
                figures = [cell.mean, cell.sd, cell.low, cell.high, cell.p_value] if cell else [None] * len(names)
                records.append(
                    {"system": system, "dataset": dataset, "seeds": len(cell.scores) if cell else 0}
                    | {name: own if own == own else None for name, own in zip(names, figures, strict=True)}
                    | {"significantly_behind": bool(cell and cell.lead < 0 and cell.p_value <= self._resampling.alpha)}
                )
        return records

    def _notes(self) -> list[str]:
        seeds = {name: sorted({len(runs) for runs in own.values()}) for name, own in self.results.items()}
        notes = ["Seeds: " + "; ".join(f"{name} {' or '.join(map(str, own))}" for name, own in seeds.items()) + "."]
        if single := [name for name, own in seeds.items() if 1 in own]:
            notes.append(f"With one seed, intervals and tests do not cover the luck of seeds: {', '.join(single)}.")
        notes += [
            "Data: {}, {documents:,} documents, fingerprint {fingerprint}.".format(name, **own)
            for name, own in self._data.items()
        ]
        shared, own = shared_settings(self._signatures)
        notes.append(f"Signature: {shared}")
        return notes + (["Some runs add settings of their own, which the JSON lists."] if any(own.values()) else [])


def one_strategy(given: StrategyLike | Iterable[StrategyLike]) -> Strategy:
    first, *others = as_strategies(given)
    if others:
        raise SpanEvalError("a table of systems by data sets shows one `strategy`. Make a table for each.")
    return first


def _checked(runs: Any) -> Runs:
    if not (isinstance(runs, Mapping) and runs and all(isinstance(own, Mapping) for own in runs.values())):
        example = "{'bert': {'ncbi': [results_of_each_seed]}}"
        raise SpanEvalError(f"`runs` is {name_repr(runs)}. Pass results by system and data set: {example}.")
    checked: Runs = {}
    for system, by_dataset in runs.items():
        own = checked[str(system)] = {}
        for dataset, given in by_dataset.items():
            seeds = (
                list(given.values() if isinstance(given, Mapping) else given)
                if isinstance(given, Iterable)
                else [given]
            )
            if given is not None and not all(isinstance(run, Results) for run in seeds):
                raise SpanEvalError(f"{system!r} on {dataset!r} is no list of `Results`. Pass what `evaluate` gave.")
            own |= {str(dataset): seeds} if given is not None and seeds else {}
    if not any(checked.values()):
        raise SpanEvalError("`runs` holds no results. Give some system the `Results` of at least one seed.")
    return checked
