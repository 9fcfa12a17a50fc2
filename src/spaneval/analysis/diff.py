"""How the errors of runs on one gold relate: what changed between two, and what all have in common."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from spaneval.analysis.diagnosis import NONE, Diagnosis
from spaneval.analysis.errors import as_frame, error_columns
from spaneval.analysis.quoting import CONTEXT
from spaneval.analysis.same_gold import check_comparable
from spaneval.analysis.scored import ScoredCorpus
from spaneval.core.arrays import Ints
from spaneval.strategies import Strategy

if TYPE_CHECKING:
    import pandas as pd

FIXED, BROKEN, NEW_SPURIOUS, GONE_SPURIOUS, CHANGED = CHANGES = (
    "fixed",
    "broken",
    "new_spurious",
    "gone_spurious",
    "changed",
)
NOISE = 1e-12


class Diff:
    """The rows of two diagnoses that differ. A true entity has one row in both, at the same index.

    `old_rows` and `new_rows` have an item for each change, and NONE where a spurious prediction is in one run only.
    """

    def __init__(self, new: ScoredCorpus, old: ScoredCorpus, strategy: Strategy) -> None:
        check_comparable({"old": old.corpus, "new": new.corpus})
        self.new, self.old, self.ids = new.diagnosis(strategy), old.diagnosis(strategy), new.ids or old.ids
        n_true = len(self.new.pairs.true)
        gain = self.new.credit[:n_true] - self.old.credit[:n_true]
        # A missed entity that is now paired, but still earns nothing, moves the counts too.
        moved = np.flatnonzero(
            (abs(gain) > NOISE) | ((self.new.pred[:n_true] == NONE) != (self.old.pred[:n_true] == NONE))
        )
        ours, theirs = (
            _keys(own, strategy, np.flatnonzero(view.true == NONE)) for own, view in ((new, self.new), (old, self.old))
        )
        came, gone = n_true + _beyond(ours, theirs), n_true + _beyond(theirs, ours)
        self.new_rows = np.concatenate([moved, came, np.full(len(gone), NONE)])
        self.old_rows = np.concatenate([moved, np.full(len(came), NONE), gone])
        of_true = np.select([gain[moved] > NOISE, gain[moved] < -NOISE], [FIXED, BROKEN], CHANGED).tolist()
        self.changes: list[str] = of_true + [NEW_SPURIOUS] * len(came) + [GONE_SPURIOUS] * len(gone)

    def columns(self, reach: int = CONTEXT) -> dict[str, list[Any]]:
        """The table of changes in reading order, as plain values."""
        old, new = (self._records(*own, reach) for own in ((self.old, self.old_rows), (self.new, self.new_rows)))
        rows = []
        for change, before, after in zip(self.changes, old, new, strict=True):
            either = after or before
            side = "pred" if either["outcome"] == "spurious" else "true"
            row = {"document": either["document"], "id": either["id"], "change": change}
            row |= {name: either[f"{side}_{name}"] for name in ("type", "start", "end", "text")}
            for run, own in (("old", before), ("new", after)):
                row |= {f"{run}_{name}": own.get(name) for name in ("outcome", "credit", "kind")}
                row |= {f"{run}_{name}": own.get(f"pred_{name}") for name in ("type", "text")}
            rows.append(row | {"context": either["context"]})
        rows.sort(key=lambda row: (row["document"], row["start"] or 0))
        return {name: [row[name] for row in rows] for name in COLUMNS}

    def _records(self, diagnosis: Diagnosis, rows: Ints, reach: int) -> list[dict[str, Any]]:
        columns = error_columns(diagnosis, rows[rows != NONE], self.ids, reach)
        records = (dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True))
        return [{} if row == NONE else next(records) for row in rows.tolist()]


COLUMNS = (
    *("document", "id", "change", "type", "start", "end", "text"),
    *(f"{run}_{name}" for run in ("old", "new") for name in ("outcome", "credit", "kind", "type", "text")),
    "context",
)


def shared_errors(systems: Sequence[ScoredCorpus], strategy: Strategy) -> "pd.DataFrame":
    diagnoses = [own.diagnosis(strategy) for own in systems]
    confidences: dict[Hashable, list[float]] = defaultdict(list)
    row_of: dict[Hashable, int] = {}
    for scored, diagnosis in reversed(list(zip(systems, diagnoses, strict=True))):
        rows, score = diagnosis.error_rows, diagnosis.pairs.pred.score
        sure = np.full(len(rows), np.nan) if score is None else np.append(score, np.nan)[diagnosis.pred[rows]]
        keys = _keys(scored, strategy, rows)
        row_of = dict(zip(keys, rows.tolist(), strict=True))
        for key, own in dict(zip(keys, sure.tolist(), strict=True)).items():
            confidences[key].append(own)
    shared = {
        row: [own for own in confidences[key] if own == own]
        for key, row in row_of.items()
        if len(confidences[key]) == len(systems)
    }
    mean = {row: float(np.mean(own)) if own else None for row, own in shared.items()}
    # Of those without a confidence, what all predict says more than what all miss.
    chosen = sorted(shared, key=lambda row: (mean[row] is None, -(mean[row] or 0), diagnoses[0].pred[row] == NONE))
    columns = error_columns(
        diagnoses[0], np.array(chosen, dtype=np.int64), next((own.ids for own in systems if own.ids), None)
    )
    return as_frame(columns | {"confidence": list(map(mean.get, chosen))})


def _keys(scored: ScoredCorpus, strategy: Strategy, rows: Ints) -> list[Hashable]:
    """What makes each row the same error in another run: its true entity's index, and all of its prediction."""
    diagnosis = scored.showing(True).diagnosis(strategy)
    columns = error_columns(diagnosis, rows, None, reach=0)
    is_placed = columns["pred_start"]
    columns["pred_text"] = [
        None if start is not None and "pred_head" not in columns else text
        for start, text in zip(is_placed, columns["pred_text"], strict=True)
    ]
    gaps = [own if own and own[1:] else None for own in columns.pop("pred_fragments", [None] * len(rows))]
    parts = [map(repr, values) for name, values in columns.items() if name.startswith("pred_")]
    return list(zip(columns["document"], diagnosis.true[rows].tolist(), map(repr, gaps), *parts, strict=True))


def _beyond(ours: list[Hashable], theirs: list[Hashable]) -> Ints:
    """The indices of our items that are left once equal ones have paired off."""
    left, chosen = Counter(theirs), []
    for index, key in enumerate(ours):
        left[key] -= 1
        chosen += [index] if left[key] < 0 else []
    return np.array(chosen, dtype=np.int64)
