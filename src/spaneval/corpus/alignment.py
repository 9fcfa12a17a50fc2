"""Lining predictions up with the gold: document by document, and then token by token."""

from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from spaneval.adapters.documents import Documents
from spaneval.adapters.offsets import check_against_quotes, check_against_texts
from spaneval.adapters.options import CHARACTERS, TOKENS
from spaneval.adapters.tags.tokenized import Tokenized
from spaneval.core.arrays import Ints
from spaneval.core.exceptions import GOLD, PREDICTIONS, SpanEvalError, located, short_repr

PAIR_BY = ("id", "text", "position")


def align(
    true: Documents, pred: Documents, pair_by: str | None = None, common_only: bool = False
) -> tuple[Documents, Documents]:
    """The two sides with the same documents in the same order and unit. The gold carries the texts, if any."""
    partner = partners(true, pred, pair_by, common_only)
    if partner is None:
        return _fit(true, pred)
    present = (partner >= 0).nonzero()[0]
    with located(None, present.item, side=GOLD), located(None, partner[present].item, side=PREDICTIONS):
        common, pred = _fit(true.take(present), pred.take(partner[present]))
    if common_only or len(present) == len(true):
        return common, pred
    spans, absent = pred.spans.moved(present, len(true)), len(true) - len(present)
    return true, replace(
        pred, spans=spans, texts=None, ids=None, tokenized=None, source=None, columns={}, relations=None, absent=absent
    )


def partners(true: Documents, pred: Documents, pair_by: str | None, common_only: bool) -> Ints | None:
    """For each true document, the index of its predictions, or -1. None where they pair by position."""
    pair_by = pair_by or ("id" if true.ids is not None and pred.ids is not None else "position")
    if pair_by == "position":
        if len(true) != len(pred):
            where = f" (ending at {pred.source.of(-1)})" if pred.source and len(pred) else ""
            _refuse_uneven_tokens(true, pred)
            raise SpanEvalError(
                f"the gold has {len(true):,} documents and the predictions {len(pred):,}{where}. Give every document "
                "its predictions ([] for none), or give both sides ids or texts to `pair_by`."
            )
        return None
    true_keys, pred_keys = _keys(true, GOLD, pair_by), _keys(pred, PREDICTIONS, pair_by)
    if true_keys == pred_keys:
        return None
    # Texts may repeat, and then pair in order.
    waiting: dict[str, deque[int]] = defaultdict(deque)
    for doc, key in enumerate(true_keys):
        waiting[key].append(doc)
    partner = np.full(len(true), -1)
    for doc, key in enumerate(pred_keys):
        if waiting.get(key):
            partner[waiting[key].popleft()] = doc
        elif not common_only:
            problem = f"no true document is left with this {pair_by}. Set `common_only` or another `pair_by`."
            with located(pred):
                raise SpanEvalError(problem, PREDICTIONS, doc)
    if common_only and (partner < 0).all():
        raise SpanEvalError(f"the two sides have no {pair_by} in common. Check the files, or set another `pair_by`.")
    return partner


def _keys(documents: Documents, side: str, pair_by: str) -> list[str]:
    values = documents.ids if pair_by == "id" else documents.texts
    if values is None:
        raise SpanEvalError(f"there are no {pair_by}s to pair the documents by. Set another `pair_by`.", side)
    keys = list(map(str, values))  # 7 in JSON is the "7" of a CSV file
    if pair_by == "id" and len(set(keys)) < len(keys):
        first_with: dict[str, int] = {}
        doc = next(doc for doc, key in enumerate(keys) if first_with.setdefault(key, doc) != doc)
        with located(documents):
            raise SpanEvalError("this id is repeated. Make ids unique, or set another `pair_by`.", side, doc)
    return keys


def _fit(true: Documents, pred: Documents) -> tuple[Documents, Documents]:
    """Fit sides with the same documents to each other."""
    with located(pred, side=PREDICTIONS):
        if _share_tokens(true, pred):
            return true, _on_true_tokens(true, pred)
        _check_units(true, pred)
        if true.texts is not None:
            _check_same_texts(true.texts, pred.texts)
            check_against_texts(pred.spans, true.texts)
            return true, pred
    if pred.texts is None:
        check_against_quotes(true.spans, GOLD)
        check_against_quotes(pred.spans, PREDICTIONS)
        return true, pred
    with located(true, side=GOLD):
        check_against_texts(true.spans, pred.texts)
    return replace(true, texts=pred.texts), pred


def _share_tokens(true: Documents, pred: Documents) -> bool:
    """Whether the two sides are meant to have the same tokens."""
    if not (true.tokenized and pred.tokenized):
        return False
    ours, theirs = true.tokenized.offsets, pred.tokenized.offsets
    if ours and theirs:
        # Tokens with offsets of their own may come from different tokenizers, and meet as characters.
        return (ours.joined and theirs.joined) or (
            np.array_equal(ours.start, theirs.start) and np.array_equal(ours.end, theirs.end)
        )
    return true.unit == pred.unit or bool(true.source and pred.source)


def _on_true_tokens(true: Documents, pred: Documents) -> Documents:
    ours, theirs = true.tokenized, pred.tokenized
    assert ours
    assert theirs
    _check_token_counts(true, np.diff(ours.bounds), np.diff(theirs.bounds))
    if ours.kept is not theirs.kept and not np.array_equal(ours.kept, theirs.kept):  # type: ignore[arg-type]
        theirs = theirs.decoded_again(theirs.decoding, ours.kept)
    spans, repaired = theirs.decoded
    placed = replace(pred, spans=ours.place(spans), texts=true.texts, unit=true.unit, tokenized=None)
    placed.repairs = len(repaired)
    if true.texts is not None and pred.texts is not None and true.texts != pred.texts:
        placed.other_tokens = _differing_tokens(ours, true.texts, theirs, pred.texts)
    return placed


def _check_token_counts(true: Documents, n_true: Ints, n_pred: Ints) -> None:
    uneven = n_true != n_pred
    if uneven.any():
        doc = int(uneven.argmax())
        where = f" ({true.source.of(doc)})" if true.source else ""
        problem = (
            f"there are {n_pred[doc]} tokens, and {n_true[doc]} in the gold{where}. Give one tag for each true one."
        )
        raise SpanEvalError(problem, None, doc)


def _refuse_uneven_tokens(true: Documents, pred: Documents) -> None:
    """A lost or extra sentence break shows as the first sentence whose length differs."""
    if true.tokenized and pred.tokenized and pred.source and _share_tokens(true, pred):
        shared = min(len(true), len(pred)) + 1
        with located(pred, side=PREDICTIONS):
            _check_token_counts(true, np.diff(true.tokenized.bounds[:shared]), np.diff(pred.tokenized.bounds[:shared]))


def _differing_tokens(
    ours: Tokenized, true_texts: Sequence[str], theirs: Tokenized, pred_texts: Sequence[str]
) -> list[tuple[str, str]]:
    return [
        pair
        for doc, (true_text, pred_text) in enumerate(zip(true_texts, pred_texts, strict=True))
        if true_text != pred_text
        for pair in zip(ours.tokens(doc, true_text), theirs.tokens(doc, pred_text), strict=True)
        if pair[0] != pair[1]
    ]


def _check_units(true: Documents, pred: Documents) -> None:
    if {true.unit, pred.unit} == {CHARACTERS, TOKENS}:
        tagged = GOLD if true.unit == TOKENS else PREDICTIONS
        raise SpanEvalError(
            "bare tags are in token positions, and the other side is in characters. Convert them with "
            "from_tags(tags, tokens=...) or from_tags(tags, offsets=...).",
            tagged,
        )
    if {true.unit, pred.unit} == {None, TOKENS}:  # empty lists, where the other side has tags
        lengths = (
            np.diff(s.tokenized.bounds) if s.tokenized else np.zeros(len(s), dtype=np.int64) for s in (true, pred)
        )
        _check_token_counts(true, *lengths)


def _check_same_texts(true_texts: Sequence[str], pred_texts: Sequence[str] | None) -> None:
    if pred_texts is None or pred_texts is true_texts or pred_texts == true_texts:
        return
    for doc, (ours, theirs) in enumerate(zip(true_texts, pred_texts, strict=True)):
        # White space after the last character moves no offset.
        if ours.rstrip() != theirs.rstrip():
            at = next(
                (i for i, (a, b) in enumerate(zip(ours, theirs, strict=False)) if a != b), min(len(ours), len(theirs))
            )
            raise SpanEvalError(
                f"from character {at} the text is {short_repr(theirs[at : at + 20])}, and the gold's is "
                f"{short_repr(ours[at : at + 20])}. Predict on the gold's own texts; if only their order differs, "
                "set `pair_by`.",
                document=doc,
            )
