"""Asking a store for each query's top hit, and labels as spans over whole queries."""

import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any, get_type_hints

import pandas as pd

from spaneval.core.exceptions import SpanEvalError, short_repr
from spaneval.corpus import Corpus, prepare
from spaneval.corpus.options import Options

INPUT_CLASS = "VectorStoreSearchInput"
HIT_COLUMNS = ("query_id", "doc_label", "doc_text", "rank", "score")


def top_hits(store: Any, ground_truths: pd.DataFrame, batch_size: int | None) -> pd.DataFrame:
    """A row for every query, in order, with its true label and its top hit, which is null where it has none."""
    # Row positions, since neither the index nor `qid` need be unique.
    ids, texts = list(map(str, range(len(ground_truths)))), ground_truths["text"].tolist()
    answer = store.search(_input_class(store)({"id": ids, "query": texts}), n_results=1, batch_size=batch_size)
    hits = _as_frame(answer)
    if strangers := set(hits["query_id"]).difference(ids):
        raise SpanEvalError(
            f"it answered for the id {short_repr(min(strangers))}, which no query has. Echo each query's id."
        )
    if "rank" in hits:
        hits = hits.sort_values("rank", key=pd.to_numeric, kind="stable")
    asked = {"query_id": ids, "qid": ground_truths["qid"].tolist(), "query_text": texts}
    queries = pd.DataFrame(asked | {"ground_truth_label": ground_truths["label"].tolist()})
    hits = hits.drop_duplicates("query_id").drop(columns=queries.columns[1:], errors="ignore")
    rows = queries.merge(hits, how="left", on="query_id").infer_objects()
    return rows.assign(doc_label=as_labels(rows["doc_label"]))


def as_labels(values: Iterable[Any]) -> list[str | None]:
    """Each value as a string without white space around it, or None where it is null or blank."""
    return [None if pd.isna(value) else str(value).strip() or None for value in values]


def as_corpus(rows: pd.DataFrame, texts: Sequence[str] | None = None) -> Corpus:
    """Each row as a document whose label is a span over its whole text. A row without a hit has no prediction."""
    true, pred = (as_labels(map(_without_point, rows[name])) for name in ("ground_truth_label", "doc_label"))
    if None in true:
        raise SpanEvalError(f"row {true.index(None)} has no 'ground_truth_label'. Label it, or leave it out.")
    texts = [text or " " for text in texts or [""] * len(rows)]  # a span cannot be empty

    def spans(labels: list[str | None]) -> list[list[tuple[str, int, int]]]:
        return [[(label, 0, len(text))] if label else [] for label, text in zip(labels, texts, strict=True)]

    return prepare(spans(true), spans(pred), texts, Options(), many=True)


def _without_point(label: Any) -> Any:
    """In a column that has a null, pandas has turned the label 2 into 2.0."""
    return int(label) if isinstance(label, float) and label.is_integer() else label


def _input_class(store: Any) -> Callable[[dict[str, list[str]]], Any]:
    """What `search` takes its queries as. classifai's stores insist on their own kind of frame."""
    with suppress(NameError, TypeError):  # hints that cannot be resolved
        hint = get_type_hints(store.search).get("query")
        if isinstance(hint, type) and (hint.__name__ == INPUT_CLASS or issubclass(hint, pd.DataFrame)):
            return hint
    modules = (sys.modules.get(kind.__module__) for kind in type(store).__mro__)
    return next((getattr(module, INPUT_CLASS) for module in modules if hasattr(module, INPUT_CLASS)), pd.DataFrame)


def _as_frame(answer: Any) -> pd.DataFrame:
    """A plain frame of whatever gives its columns by subscript."""
    columns = {}
    for name in dict.fromkeys([*HIT_COLUMNS, *getattr(answer, "columns", ())]):
        with suppress(LookupError, TypeError, ValueError):
            columns[name] = list(answer[name])
    if missing := [name for name in HIT_COLUMNS[:2] if name not in columns]:
        raise SpanEvalError(f"its answer has no column {missing[0]!r}. Return a frame of 'query_id' and 'doc_label'.")
    # As strings from the start, or a missing hit would turn the label 2 into 2.0.
    as_strings = {"query_id": list(map(str, columns["query_id"])), "doc_label": as_labels(columns["doc_label"])}
    return pd.DataFrame(columns | as_strings, dtype=object)
