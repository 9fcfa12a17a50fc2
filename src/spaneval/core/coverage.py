"""Counting characters, each once, however the spans over them nest and repeat."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spaneval.core.counts import ACTUAL, CORRECT, INCORRECT, MISSED, POSSIBLE, SPURIOUS, Entry, Ledger
from spaneval.core.pairs import Pairs
from spaneval.core.spans import Ints, Mask, Spans, bounds_of, line_width, on_one_line


class _Pieces(NamedTuple):
    """For each span, the part that no earlier span of its group covers. Pieces are disjoint, and may be empty."""

    start: Ints
    end: Ints

    @property
    def length(self) -> Ints:
        return self.end - self.start


def _pieces(group: Ints, start: Ints, end: Ints, width: int) -> _Pieces:
    line_start, line_end = on_one_line(group, np.maximum(start, 0), width), on_one_line(group, end, width)
    order = line_start.argsort(kind="stable")
    covered_to = np.zeros(len(order), dtype=np.int64)
    covered_to[order[1:]] = np.maximum.accumulate(line_end[order])[:-1]
    piece_start = np.clip(covered_to, line_start, line_end) - group * width
    # A mention that is not in the text shares its characters with nothing, so it stays whole.
    return _Pieces(np.where(start < 0, start, piece_start), end)


def _inside(group: Ints, pieces: _Pieces, cover_group: Ints, cover: _Pieces, width: int) -> Ints:
    """How many positions of each piece lie in a piece of `cover` that has the same group."""
    real = (cover.length > 0) & (cover.start >= 0)
    starts = np.sort(on_one_line(cover_group[real], cover.start[real], width))
    ends = np.sort(on_one_line(cover_group[real], cover.end[real], width))
    covered_by_first, end_of_first = bounds_of(ends - starts), np.concatenate([[0], ends])

    def covered_before(offset: Ints) -> Ints:
        point = on_one_line(group, np.maximum(offset, 0), width)
        begun = starts.searchsorted(point)
        return covered_by_first[begun] - np.maximum(end_of_first[begun] - point, 0)

    return covered_before(pieces.end) - covered_before(pieces.start)


def character_ledger(true: Spans, pred: Spans, typed: bool) -> Ledger:
    """Count each character once overall or, when `typed`, each pair of type and character."""
    width = line_width(max(true.n_docs, len(true) + len(pred)), true, pred)
    doc_and_type = np.concatenate([side.doc * len(true.types) + side.type for side in (true, pred)])
    true_group, pred_group = np.split(np.unique(doc_and_type, return_inverse=True)[1], [len(true)])
    all_true, true_of_type = (_pieces(group, true.start, true.end, width) for group in (true.doc, true_group))
    all_pred, pred_of_type = (_pieces(group, pred.start, pred.end, width) for group in (pred.doc, pred_group))

    def entries(true_pieces: _Pieces, correct: Ints, pred_pieces: _Pieces) -> list[Entry]:
        spurious = pred_pieces.length - _inside(pred.doc, pred_pieces, true.doc, all_true, width)
        return [
            Entry(POSSIBLE, true.doc, true.type, true_pieces.length),
            Entry(CORRECT, true.doc, true.type, correct),
            Entry(MISSED, true.doc, true.type, true_pieces.length - correct),
            Entry(ACTUAL, true.doc, true.type, correct),
            Entry(SPURIOUS, pred.doc, pred.type, spurious),
            Entry(ACTUAL, pred.doc, pred.type, spurious),
        ]

    if not typed:
        return Ledger(
            rows=entries(true_of_type, _inside(true.doc, true_of_type, pred.doc, all_pred, width), pred_of_type),
            overall=entries(all_true, _inside(true.doc, all_true, pred.doc, all_pred, width), all_pred),
        )
    on_own_type = _inside(pred_group, pred_of_type, true_group, true_of_type, width)
    wrong_type = _inside(pred.doc, pred_of_type, true.doc, all_true, width) - on_own_type
    rows = entries(true_of_type, _inside(true_group, true_of_type, pred_group, pred_of_type, width), pred_of_type)
    rows += [Entry(column, pred.doc, pred.type, wrong_type) for column in (INCORRECT, ACTUAL)]
    return Ledger(rows, rows)


def uncounted_characters(true: Spans, pred: Spans, typed: Mask) -> Ints:
    """When only some types' rows are `typed`: for each prediction, its characters that no row accounts for.

    They have a type-blind type, and lie in true spans of typed types alone.
    """
    width = line_width(true.n_docs, true, pred)
    blind = ~typed[pred.type]
    own = _pieces(pred.doc[blind], pred.start[blind], pred.end[blind], width)

    def covered_by(*parts: Spans) -> Ints:
        doc, start, end = (np.concatenate([getattr(p, column) for p in parts]) for column in ("doc", "start", "end"))
        return _inside(pred.doc[blind], own, doc, _pieces(doc, start, end, width), width)

    uncounted = np.zeros(len(pred), dtype=np.int64)
    typed_pred = pred.take(~blind)
    uncounted[blind] = covered_by(typed_pred, true) - covered_by(typed_pred, true.take(~typed[true.type]))
    return uncounted


def shared_parts(pairs: Pairs, *, disjoint: bool) -> tuple[Ints, Ints]:
    """The start and end of what each pair shares. If `disjoint`, no character of a true span comes up twice."""
    true_start, true_end, pred_start, pred_end = pairs.offsets
    start, end = np.maximum(true_start, pred_start), np.minimum(true_end, pred_end)
    return _pieces(pairs.true_index, start, end, line_width(len(pairs.true), pairs.true)) if disjoint else (start, end)


class VisibleCharacters:
    """Counts the characters other than white space in parts of sorted spans, reading each character once."""

    def __init__(self, spans: Spans, texts: Sequence[str]) -> None:
        width = line_width(spans.n_docs, spans)
        read_to = np.zeros(len(spans), dtype=np.int64)
        read_to[1:] = np.maximum.accumulate(on_one_line(spans.doc, spans.end, width))[:-1] - spans.doc[1:] * width
        first = np.maximum(spans.start, read_to)
        places = zip(spans.doc.tolist(), first.tolist(), spans.end.tolist(), strict=True)
        joined = "".join([texts[doc][start:end] for doc, start, end in places])
        characters = np.frombuffer(joined.encode("utf-32-le", "surrogatepass"), dtype="<U1")
        self._seen = bounds_of((~np.char.isspace(characters)).astype(np.int64))
        self._shift = bounds_of(np.maximum(spans.end - first, 0))[:-1] - first
        self.total = self.between(np.arange(len(spans)), spans.start, spans.end)

    def between(self, span: Ints, start: Ints, end: Ints) -> Ints:
        return self._seen[self._shift[span] + end] - self._seen[self._shift[span] + start]
