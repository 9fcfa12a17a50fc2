"""Sentences of tag strings, which seqeval and nervaluate both take, as the decoder's columns."""

from dataclasses import replace
from typing import Any

import numpy as np

from spaneval.adapters.tags.column import TagColumn
from spaneval.adapters.tags.reader import as_rows
from spaneval.core.exceptions import PREDICTIONS, SpanEvalError, short_repr


def column_of(sentences: Any) -> TagColumn:
    """The tags as they are: neither peer skips a position."""
    return replace(TagColumn.from_rows(as_rows(sentences)), kept=None)


def only_strings(column: TagColumn) -> TagColumn:
    """The column, once it is known to hold no ids. Neither peer has an option that could name them."""
    is_tag = np.array([isinstance(name, str) for name in column.names], dtype=bool)
    if len(column.codes) and not is_tag.all():
        position = int(is_tag[column.codes].argmin())
        found = short_repr(column.names[column.codes[position]])
        raise column.error_at(position, f"{found} is not a tag. Turn ids into names, and leave out the -100 positions.")
    return column


def check_document_counts(n_true: int, n_pred: int) -> None:
    if n_true != n_pred:
        raise SpanEvalError(f"the gold has {n_true:,} documents and the predictions {n_pred:,}. Give the same ones.")


def check_token_counts(true: TagColumn, pred: TagColumn) -> None:
    n_true, n_pred = np.diff(true.bounds), np.diff(pred.bounds)
    check_document_counts(len(n_true), len(n_pred))
    if (n_true != n_pred).any():
        doc = int((n_true != n_pred).argmax())
        problem = f"there are {n_pred[doc]} tags, and {n_true[doc]} in the gold. Give one tag for each true one."
        raise SpanEvalError(problem, PREDICTIONS, doc)
