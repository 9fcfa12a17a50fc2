"""Scoring two large files batch by batch, with the figures and the errors that reading them whole would give."""

from array import array
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

import numpy as np

from spaneval.adapters.alignment import PREDICTIONS, partners
from spaneval.adapters.documents import Documents, Source
from spaneval.core.exceptions import SpanEvalError, warn
from spaneval.core.spans import Ints, Mask, Spans
from spaneval.formats.drafts import Draft
from spaneval.formats.options import ReadOptions
from spaneval.formats.reader import BATCH_SIZE, read_drafts
from spaneval.tally import Tally

MIN_BYTES = 2**25  # of both sides together; less than this is simply read whole


def is_worth_streaming(gold: str, pred: str) -> bool:
    """Whether the two are large, and can be read again should their order differ."""
    paths = [Path(gold), Path(pred)]
    if not all(path.is_file() or path.is_dir() for path in paths):
        return False
    files = [file for path in paths for file in ([path] if path.is_file() else path.rglob("*")) if file.is_file()]
    # A brat folder may need all the gold's texts.
    return all(file.suffix != ".ann" for file in files) and sum(file.stat().st_size for file in files) >= MIN_BYTES


class Side:
    """A file that is being read, and the part of its latest batch that is not yet scored."""

    waiting: Draft
    last_place: str

    def __init__(self, path: str, options: ReadOptions) -> None:
        self.path, self.options = path, options
        self.id_hashes = array("q")  # all that is kept of a document, to find ids that repeat
        self.n_read = 0
        self._drafts = read_drafts(path, options, BATCH_SIZE)
        self._advance()

    @property
    def position(self) -> int:
        """The index in the file of the first document that waits."""
        return self.n_read - len(self.waiting)

    @property
    def ids(self) -> Iterator[str]:
        return map(str, self.waiting.documents.ids or ())

    def take(self, n: int) -> Draft:
        """The next `n` of the waiting documents."""
        every = range(len(self.waiting))
        taken, self.waiting = self.waiting.take(every[:n]), self.waiting.take(every[n:])
        if not self.waiting:
            self._advance()
        return taken

    def skip_the_rest(self) -> None:
        while self.waiting:
            self.take(len(self.waiting))

    def stand_ins(self, indices: list[int]) -> Documents:
        """Documents with only the ids and places of those at these indices, for which the file is read again."""
        again, ids, places = Side(self.path, self.options), [], []
        for index in indices:
            while again.n_read <= index:
                again.take(len(again.waiting))
            documents, doc = again.waiting.documents, index - again.position
            assert documents.ids
            assert documents.source
            ids.append(documents.ids[doc])
            places.append(documents.source.of(doc))
        return replace(_blank(len(indices)), ids=ids, source=Source(places))

    def _advance(self) -> None:
        if draft := next(self._drafts, None):
            assert draft.documents.source
            self.waiting, self.last_place = draft, draft.documents.source.of(-1)
            self.n_read += len(draft)
            self.id_hashes.extend(map(hash, self.ids))


def streamed(gold: Side, pred: Side, tally: Tally) -> Tally | None:
    """The tally of both files. None where they have to be read whole, because their documents do not come in step."""
    pair_by, have_ids = pred.options.pair_by, bool(gold.id_hashes and pred.id_hashes)
    # Placing mentions warns with counts that are of the whole file.
    if pair_by == "text" or gold.waiting.mentions is not None or pred.waiting.mentions is not None:
        return None
    return _by_id(gold, pred, tally) if have_ids and pair_by != "position" else _by_position(gold, pred, tally)


def _by_position(gold: Side, pred: Side, tally: Tally) -> Tally:
    are_tokens = gold.waiting.documents.tokenized and pred.waiting.documents.tokenized
    try:
        while n := min(len(gold.waiting), len(pred.waiting)):
            _score(gold, n, pred, n, tally)
    except SpanEvalError as error:
        # A lost line makes all later pairs wrong, and it is the cause that should be named.
        if error.side and not are_tokens:
            _check_lengths(gold, pred)
        raise
    _check_lengths(gold, pred)
    return tally


def _check_lengths(gold: Side, pred: Side) -> None:
    gold.skip_the_rest()
    pred.skip_the_rest()
    partners(_blank(gold.n_read), replace(_blank(pred.n_read), source=Source(pred.last_place)), "position", False)


def _by_id(gold: Side, pred: Side, tally: Tally) -> Tally | None:
    """Predictions may skip documents. One that comes too late stops them all, and so is never scored as missed."""
    borrows_texts = gold.waiting.documents.texts is None and pred.waiting.documents.texts is not None
    while gold.waiting:
        place_of = {name: place for place, name in enumerate(gold.ids)}
        places = [place_of[name] for name in takewhile(place_of.__contains__, pred.ids)]
        # The next batch of predictions may be for the rest of this batch of the gold.
        n_true = max(places) + 1 if 0 < len(places) == len(pred.waiting) else len(gold.waiting)
        try:
            _score(gold, n_true, pred, len(places), tally)
        except SpanEvalError as error:
            # A strategy may miss the texts of skipped documents, which are still to come.
            if not (borrows_texts and error.document is None and len(places) < n_true and pred.waiting):
                raise
            gold.skip_the_rest()
    is_in_step = not pred.waiting
    pred.skip_the_rest()
    if _are_ids_sound(gold, pred, is_in_step) and is_in_step:
        return tally
    warn("the two files' documents do not come in step, so both are read whole, which takes more memory.")
    return None


def _score(gold: Side, n_true: int, pred: Side, n_pred: int, tally: Tally) -> None:
    first_true, first_pred = gold.position, pred.position
    true_draft, pred_draft = gold.take(n_true), pred.take(n_pred)
    try:
        true = true_draft.finished(gold.options)
        if n_pred or not pred.options.common_only:
            tally.update(true, pred_draft.finished(replace(pred.options, texts=true)))
    except SpanEvalError as error:
        if error.document is not None:
            error.document += first_pred if error.side == PREDICTIONS else first_true
        raise


def _are_ids_sound(gold: Side, pred: Side, is_in_step: bool) -> bool:
    """Refuse a repeated or unknown id as pairing does. False where two ids only share a hash."""
    true_hashes, pred_hashes = np.frombuffer(gold.id_hashes, np.int64), np.frombuffer(pred.id_hashes, np.int64)
    in_gold, in_pred = _first_repeat(true_hashes), []
    if not (in_gold or is_in_step):
        in_pred = _first_repeat(pred_hashes)
        if not (in_pred or pred.options.common_only):
            in_pred = np.flatnonzero(~_is_among(pred_hashes, true_hashes))[:1].tolist()
    if in_gold or in_pred:
        try:
            partners(gold.stand_ins(in_gold), pred.stand_ins(in_pred), "id", False)
        except SpanEvalError as error:
            error.document = (in_gold or in_pred)[-1]
            raise
    return not (in_gold or in_pred)


def _first_repeat(hashes: Ints) -> list[int]:
    """The first value that repeats an earlier one: the indices of both, or none."""
    ordered = np.sort(hashes)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    first_with: dict[int, int] = {}
    for index in map(int, np.flatnonzero(_is_among(hashes, repeated)) if len(repeated) else ()):
        if first_with.setdefault(int(hashes[index]), index) != index:
            return [first_with[int(hashes[index])], index]
    return []


def _is_among(values: Ints, others: Ints) -> Mask:
    """Like np.isin, which would sort both arrays together and take far more memory."""
    ordered = np.sort(others)
    return ordered.take(ordered.searchsorted(values), mode="clip") == values


def _blank(n_docs: int) -> Documents:
    nothing = np.zeros(0, dtype=np.int64)
    return Documents(Spans(n_docs, nothing, nothing, nothing, nothing, ()))
