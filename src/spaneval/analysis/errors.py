"""The table of errors and the confusion matrix."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from spaneval.analysis.diagnosis import DETAILS, KINDS, MERGED, NONE, SPLIT, Diagnosis, column_at
from spaneval.analysis.quoting import CONTEXT, excerpt, window
from spaneval.core.arrays import Ints, first_of_each
from spaneval.core.exceptions import SpanEvalError
from spaneval.core.spans import Spans

if TYPE_CHECKING:
    import pandas as pd

WHOLE_NUMBERS = ("group", "true_start", "true_end", "pred_start", "pred_end")  # columns that may have gaps

MAX_CONFUSED_TYPES = 2000


def error_frame(diagnosis: Diagnosis, ids: Sequence[str | int] | None) -> "pd.DataFrame":
    import pandas as pd

    types = {"document": "int64", "credit": "float64", "confidence": "float64"} | dict.fromkeys(WHOLE_NUMBERS, "Int64")
    columns = error_columns(diagnosis, diagnosis.error_rows, ids)
    return pd.DataFrame({name: pd.Series(values, dtype=types.get(name, object)) for name, values in columns.items()})


def error_columns(
    diagnosis: Diagnosis, rows: Ints, ids: Sequence[str | int] | None, reach: int = CONTEXT
) -> dict[str, list[Any]]:
    """Some rows of the table of errors, as plain values with None for gaps."""
    pairs = diagnosis.pairs
    docs, true, pred, kind = (
        diagnosis.doc[rows].tolist(),
        diagnosis.true[rows],
        diagnosis.pred[rows],
        diagnosis.kind[rows],
    )
    grouped = (kind == SPLIT) | (kind == MERGED)
    group = np.where(grouped, (first_of_each(diagnosis.lead[rows]) & grouped).cumsum() - 1, NONE)
    confidence = np.full(len(rows), np.nan) if pairs.pred.score is None else np.append(pairs.pred.score, np.nan)[pred]
    columns = {
        "document": docs,
        "id": docs if ids is None else [ids[doc] for doc in docs],
        "kind": _named(kind, KINDS),
        "detail": _named(diagnosis.detail[rows], [detail or None for detail in DETAILS]),
        "group": _where_known(group),
        "outcome": np.select([true == NONE, pred == NONE], ["spurious", "missed"], "incorrect").tolist(),
        "credit": diagnosis.credit[rows].tolist(),
        **_side("true", pairs.true, true, pairs.texts),
        **_side("pred", pairs.pred, pred, pairs.texts),
        "confidence": np.where(np.isnan(confidence), None, confidence).tolist(),  # type: ignore[call-overload]
    }
    return columns | {"context": _contexts(columns, pairs.texts, reach)}


def confusion_counts(true_type: Ints, pred_type: Ints, n_types: int) -> Ints:
    """True types by predicted types. The last column counts the missed, and the last row the spurious."""
    size = n_types + 1
    cell = true_type % size * size + pred_type % size  # NONE wraps round to the margin
    return np.bincount(cell, minlength=size * size).reshape(size, size)


def confusion_frame(diagnosis: Diagnosis) -> "pd.DataFrame":
    import pandas as pd

    types = diagnosis.pairs.true.types
    if len(types) > MAX_CONFUSED_TYPES:
        raise SpanEvalError(
            f"there are {len(types):,} types, and a confusion matrix takes up to {MAX_CONFUSED_TYPES:,}. Choose some "
            "with `ignore_all_types_but`, or group the rows of errors() by true_type and pred_type."
        )
    return pd.DataFrame(
        confusion_counts(diagnosis.true_type, diagnosis.pred_type, len(types)),
        index=pd.Index([*types, _margin("spurious", types)], name="true"),
        columns=pd.Index([*types, _margin("missed", types)], name="predicted"),
    )


def _margin(name: str, types: Sequence[str]) -> str:
    return _margin(f"({name})", types) if name in types else name


def _side(side: str, spans: Spans, index: Ints, texts: Sequence[str] | None) -> dict[str, list[Any]]:
    present = spans.take(index[index != NONE])

    def with_gaps(values: list[Any]) -> list[Any]:
        remaining = iter(values)
        return [None if absent else next(remaining) for absent in (index == NONE).tolist()]

    names = [f"{side}_{name}" for name in ("start", "end", "text")]
    values = map(with_gaps, (*present.offsets(), present.quotes(texts)))
    return {f"{side}_type": _named(column_at(spans.type, index), spans.types), **dict(zip(names, values, strict=True))}


def _contexts(columns: dict[str, list[Any]], texts: Sequence[str] | None, reach: int) -> list[str | None]:
    if texts is None:
        return [None] * len(columns["document"])
    contexts = []
    for doc, *offsets in zip(columns["document"], *(columns[name] for name in WHOLE_NUMBERS[1:]), strict=True):
        known, text = [offset for offset in offsets if offset is not None], texts[doc]
        contexts.append(excerpt(text, *window(text, min(known), max(known), reach)) if known else None)
    return contexts


def _named(codes: Ints, names: Sequence[str | None]) -> list[str | None]:
    return np.array([*names, None], dtype=object)[codes].tolist()


def _where_known(values: Ints) -> list[int | None]:
    return [None if value < 0 else value for value in values.tolist()]
