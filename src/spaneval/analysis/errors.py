"""The table of errors and the confusion matrix."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from spaneval.analysis.diagnosis import KINDS, MERGED, NONE, SPLIT, WRONG_ARGUMENT, Diagnosis, column_at
from spaneval.analysis.quoting import CONTEXT, excerpt, window
from spaneval.analysis.relation_errors import ARGUMENTS, named
from spaneval.core.arrays import Ints, first_of_each
from spaneval.core.attributes import coded, comparable, value_labels
from spaneval.core.exceptions import SpanEvalError, name_repr, suggestion
from spaneval.core.spans import HEAD, TAIL, Spans

if TYPE_CHECKING:
    import pandas as pd

    from spaneval.analysis.scored import ScoredCorpus

OFFSETS = ("true_start", "true_end", "pred_start", "pred_end")

MAX_CONFUSED_TYPES = 2000


def as_frame(columns: Mapping[str, list[Any]]) -> "pd.DataFrame":
    """Plain columns with the types that all our tables of spans have."""
    import pandas as pd

    def dtype(name: str) -> Any:
        word = name.rpartition("_")[2]
        return {"document": "int64", "credit": "float64", "confidence": "float64", "length": "int64"}.get(
            word, "Int64" if word in ("group", "start", "end") else object
        )

    return pd.DataFrame({name: pd.Series(values, dtype=dtype(name)) for name, values in columns.items()})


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
    is_correct = diagnosis.credit[rows] == 1
    kind = np.where(is_correct, NONE, kind)
    grouped = (kind == SPLIT) | (kind == MERGED) | ((kind == WRONG_ARGUMENT) & ((true == NONE) | (pred == NONE)))
    group = np.where(grouped, (first_of_each(diagnosis.lead[rows]) & grouped).cumsum() - 1, NONE)
    confidence = np.full(len(rows), np.nan) if pairs.pred.score is None else np.append(pairs.pred.score, np.nan)[pred]
    columns = {
        "document": docs,
        "id": docs if ids is None else [ids[doc] for doc in docs],
        "kind": _named(kind, KINDS),
        "detail": _named(
            np.where(is_correct, NONE, diagnosis.detail[rows]), [detail or None for detail in diagnosis.details]
        ),
        "group": _where_known(group),
        "outcome": np.select(
            [true == NONE, pred == NONE, is_correct], ["spurious", "missed", "correct"], "incorrect"
        ).tolist(),
        "credit": diagnosis.credit[rows].tolist(),
        **_side("true", pairs.true, true, diagnosis),
        **_side("pred", pairs.pred, pred, diagnosis),
        "confidence": np.where(np.isnan(confidence), None, confidence).tolist(),  # type: ignore[call-overload]
    }
    return columns | {"context": _contexts(columns, pairs.texts, reach)}


def nearly_placed_frame(scored: "ScoredCorpus") -> "pd.DataFrame":
    import pandas as pd

    near, ids = scored.corpus.nearly_placed, scored.ids
    docs, hidden = near.doc.tolist(), [None] * len(near)
    listed, said = (
        (near.attribute("listed_as"), near.quotes(scored.corpus.true.texts))
        if scored.options.show_text
        else (hidden, hidden)
    )
    places = {"document": docs, "id": docs if ids is None else [ids[doc] for doc in docs]}
    return pd.DataFrame(
        places
        | {"type": _named(near.type, near.types), "start": near.start, "end": near.end, "listed": listed, "text": said}
    )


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


def attribute_frame(diagnosis: Diagnosis, name: str) -> "pd.DataFrame":
    import pandas as pd

    true, pred = diagnosis.pairs.true, diagnosis.pairs.pred
    if name not in true.attribute_names:
        raise SpanEvalError(
            f"no true entity has the attribute {name_repr(name)}. {suggestion(name, true.attribute_names)}"
        )
    is_paired = (diagnosis.true != NONE) & (diagnosis.pred != NONE)
    values = true.take(diagnosis.true[is_paired]).attribute(name) + pred.take(diagnosis.pred[is_paired]).attribute(name)
    codes, distinct = coded(values)
    if len(distinct) > MAX_CONFUSED_TYPES:
        raise SpanEvalError(
            f"{name!r} has {len(distinct):,} values, and a confusion matrix takes up to {MAX_CONFUSED_TYPES:,}. Set "
            f"`require={[name]!r}`, and list the pairs that differ with errors()."
        )
    labels = pd.Index(value_labels(distinct), dtype=object)
    counts = confusion_counts(*codes.reshape(2, -1), len(distinct))[:-1, :-1]  # type: ignore[call-arg]
    return pd.DataFrame(counts, index=labels.rename("true"), columns=labels.rename("predicted"))


def _margin(name: str, types: Sequence[str]) -> str:
    return _margin(f"({name})", types) if name in types else name


def _side(side: str, spans: Spans, index: Ints, diagnosis: Diagnosis) -> dict[str, list[Any]]:
    """One side's columns. Those for fragments, attributes and arguments exist only where such things are scored."""
    pairs, present = diagnosis.pairs, spans.take(index[index != NONE])
    columns = dict(zip(("start", "end", "text"), (*present.offsets(), present.quotes(pairs.texts)), strict=True))
    if pairs.true.fragment_table or pairs.pred.fragment_table:
        columns["fragments"] = present.fragments.of_rows()
    if diagnosis.required:
        rows = zip(*map(present.attribute, diagnosis.required), strict=True)
        columns["attributes"] = [dict(zip(diagnosis.required, map(comparable, row), strict=True)) for row in rows]
    for at, role in enumerate((HEAD, TAIL) if ARGUMENTS in spans.columns else ()):
        columns[role] = [named(own[at]) for own in present.columns[ARGUMENTS]]

    def with_gaps(values: list[Any]) -> list[Any]:
        remaining = iter(values)
        return [None if absent else next(remaining) for absent in (index == NONE).tolist()]

    types = _named(column_at(spans.type, index), spans.types)
    return {f"{side}_type": types} | {f"{side}_{name}": with_gaps(values) for name, values in columns.items()}


def _contexts(columns: dict[str, list[Any]], texts: Sequence[str] | None, reach: int) -> list[str | None]:
    if texts is None:
        return [None] * len(columns["document"])
    contexts = []
    for doc, *offsets in zip(columns["document"], *(columns[name] for name in OFFSETS), strict=True):
        known, text = [offset for offset in offsets if offset is not None], texts[doc]
        contexts.append(excerpt(text, *window(text, min(known), max(known), reach)) if known else None)
    return contexts


def _named(codes: Ints, names: Sequence[str | None]) -> list[str | None]:
    return np.array([*names, None], dtype=object)[codes].tolist()


def _where_known(values: Ints) -> list[int | None]:
    return [None if value < 0 else value for value in values.tolist()]
