"""Which rows of a tokenised data set are windows on the same document, however they were shuffled or repeated."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from spaneval.core.arrays import Ints, Mask
from spaneval.core.exceptions import SpanEvalError
from spaneval.hf.training.data_columns import MANIFEST, SAMPLES, TEXT, Columns

Extent = tuple[int, ...]  # where a row's first and last token of text are; empty for a row without any


def extents_of(places: Ints, is_text: Mask, bounds: Ints) -> list[Extent]:
    """Each row's extent, given the offset or the word of each token."""
    at = is_text.nonzero()[0]
    edges, listed = at.searchsorted(bounds).tolist(), places[at]
    return [(int(listed[a]), int(listed[b - 1])) if a < b else () for a, b in pairwise(edges)]


def documents_of(columns: Columns, text: str, gold: str, extents: Sequence[Extent]) -> tuple[Ints, list[int]]:
    """The document of each row, and the row that holds each document's gold. `text` and `gold` name columns."""
    if MANIFEST in columns:
        return _by_manifest(columns[MANIFEST])
    golds = list(map(repr, columns[gold]))
    if text in columns:
        doc = _by_texts(list(map(repr, columns[text])), golds, extents)
    else:
        doc = _by_order(columns.get(SAMPLES), golds, extents)
    return doc, np.unique(doc, return_index=True)[1].tolist()


def _by_manifest(manifest: Sequence[Mapping[str, Any]]) -> tuple[Ints, list[int]]:
    document, window, n_windows = ([row[key] for row in manifest] for key in ("document", "window", "windows"))
    doc = _number_copies(document, window)
    incomplete = np.bincount(doc)[doc] != n_windows
    if incomplete.any():
        raise SpanEvalError(
            f"some windows of the document in row {incomplete.argmax():,} are missing. Select, filter or split the "
            "data before tokenize_spans(), not after."
        )
    first_rows = np.equal(window, 0).nonzero()[0]
    return doc, first_rows[doc[first_rows].argsort()].tolist()


def _by_texts(texts: Sequence[str], golds: Sequence[str], extents: Sequence[Extent]) -> Ints:
    documents = list(zip(texts, golds, strict=True))
    windows: dict[tuple[str, str], set[Extent]] = defaultdict(set)
    for document, extent in zip(documents, extents, strict=True):
        windows[document].add(extent)
    first_row: dict[str, int] = {}
    for row, text in enumerate(texts):
        other = first_row.setdefault(text, row)
        if golds[row] != golds[other] and windows[documents[row]] != windows[documents[other]]:
            raise SpanEvalError(
                f"rows {other:,} and {row:,} are windows on the same text, with different gold. Give each window its "
                "document's whole gold, or use tokenize_spans()."
            )
    return _number_copies(documents, extents)


def _by_order(samples: Sequence[int] | None, golds: Sequence[str], extents: Sequence[Extent]) -> Ints:
    """Windows must follow each other. The tokenizer's mapping starts again in each batch, so only its changes count."""
    n_rows_with, opens = Counter(golds), []
    for row, extent in enumerate(extents):
        is_same = row and samples and (samples[row], golds[row]) == (samples[row - 1], golds[row - 1])
        opens.append(not (is_same and extent > extents[row - 1] > ()))
        may_be_window = samples or (golds[row] != "[]" and n_rows_with[golds[row]] > 1)
        if opens[row] and may_be_window and extent and extent[0] > 1:
            raise SpanEvalError(
                f"row {row:,} looks like a later window of a document, but of which is not certain. "
                f"Keep the {TEXT!r} column, or use tokenize_spans()."
            )
    return np.cumsum(opens) - 1


def _number_copies(documents: Iterable[Hashable], windows: Iterable[Hashable]) -> Ints:
    """Number each row's document. Where a document is repeated, the nth copy of a window goes to its nth copy."""
    copies: Counter[Hashable] = Counter()
    numbers: dict[Hashable, int] = {}
    doc = []
    for document, window in zip(documents, windows, strict=True):
        copies[document, window] += 1
        doc.append(numbers.setdefault((document, copies[document, window]), len(numbers)))
    return np.array(doc, dtype=np.int64)
