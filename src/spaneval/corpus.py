"""From a user's two sides and options to one checked, aligned corpus."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from spaneval.adapters.alignment import GOLD, PREDICTIONS, align
from spaneval.adapters.documents import Documents
from spaneval.adapters.inputs import as_documents, as_texts
from spaneval.adapters.offsets import check_against_texts
from spaneval.census import Census, type_counts
from spaneval.core.exceptions import SpanEvalError, warn
from spaneval.core.pairs import Pairs, join
from spaneval.core.peer_matching import without_overlaps
from spaneval.core.spans import Spans
from spaneval.options import Options


class SideSettings(NamedTuple):
    true: dict[str, str]
    pred: dict[str, str]

    @property
    def merged(self) -> dict[str, str]:
        """As the signature lists them. The gold's are marked as such where the predictions' differ."""
        shared = {name for name, value in self.true.items() if self.pred.get(name) == value} | {"unit"}
        return {name if name in shared else f"true_{name}": value for name, value in self.true.items()} | self.pred


@dataclass
class Corpus:
    """The aligned sides as they were given, and the pairs of the spans that are left after label maps and filters."""

    true: Documents
    pred: Documents
    pairs: Pairs
    options: Options

    @property
    def side_settings(self) -> SideSettings:
        """The unit of each side, and the choices that moved its spans. A side of empty lists has neither."""
        true, pred = ({"unit": side.unit, **side.settings} if side.unit else {} for side in (self.true, self.pred))
        return SideSettings(true, pred)

    @cached_property
    def census(self) -> Census:
        true, pred = self.pairs.true, self.pairs.pred
        unread = self.pred.unread - self.true.unread
        return Census(
            n_docs=true.n_docs,
            true_types=type_counts(true),
            pred_types=type_counts(pred),
            given_types=frozenset(self.true.spans.types + self.pred.spans.types),
            repairs=self.true.repairs + self.pred.repairs,
            discarded_gold=self.true.repairs if self.true.settings.get("repair") == "discard" else 0,
            unplaced=int(np.count_nonzero(pred.start < 0)),
            absent=self.pred.absent,
            other_tokens=len(self.pred.other_tokens),
            first_other_token=next(iter(self.pred.other_tokens), None),
            unread=unread,
            copied=len(pred) if unread and _are_equal(true, pred) else 0,
            same_bounds=int(np.count_nonzero(self.pairs.same_bounds)),
            identical=int(np.count_nonzero(self.pairs.same_bounds & self.pairs.same_type)),
        )


def prepare(true_side: Any, pred_side: Any, texts: Any, options: Options, *, many: bool = False) -> Corpus:
    """Convert, check and align both sides, apply the label maps and filters, and join them."""
    true = read_gold(true_side, texts, options, many=many)
    try:
        pred = as_documents(pred_side, options.labels, options.decoding, true, many=many)
    except SpanEvalError as error:
        raise _located(error, pred_side, PREDICTIONS) from None
    _check_same_index(true_side, pred_side)
    true, pred = align(true, pred, options.pair_by, options.common_only)

    try:
        sides = _renamed(true.spans, pred.spans, options)
        if options.matching == "spaneval-0.2":
            kept = without_overlaps(*sides, options.warn_on_overlapping_preds)
            sides = _renamed(sides[0], kept, Options())  # a type may have gone with the dropped predictions
        return Corpus(true, pred, join(*sides, true.texts), options)
    except SpanEvalError as error:
        raise true.located(error) from None


def read_gold(side: Any, texts: Any, options: Options, *, many: bool = False) -> Documents:
    """The gold side, checked, with its texts."""
    true = side
    try:
        true = as_documents(side, options.labels, options.decoding, many=many)
        if texts is not None:
            given = as_texts(texts, true)
            if true.texts is not None and list(true.texts) != given:
                raise SpanEvalError("these documents have texts of their own, which differ. Leave `texts` out.")
            true = replace(true, texts=given)
            check_against_texts(true.spans, given)
        if true.spans.quote is not None and true.spans.unplaced.any():
            problem = "this true mention is not in its text, so nothing could match it. Correct or remove it."
            raise true.spans.error_at(int(true.spans.unplaced.argmax()), problem)
    except SpanEvalError as error:
        raise _located(error, true, GOLD) from None
    return true


def _are_equal(true: Spans, pred: Spans) -> bool:
    return all(np.array_equal(getattr(true, name), getattr(pred, name)) for name in ("doc", "start", "end", "type"))


def _check_same_index(true: Any, pred: Any) -> None:
    ours: Any
    theirs: Any
    ours, theirs = getattr(true, "index", None), getattr(pred, "index", None)
    if hasattr(ours, "equals") and hasattr(theirs, "equals") and not ours.equals(theirs) and set(ours) == set(theirs):
        warn("the two pandas columns have one index in different orders, and are paired by position. Sort both.")


def _renamed(true: Spans, pred: Spans, options: Options) -> tuple[Spans, Spans]:
    """Both sides after the label maps and filters, with one list of the types that are left."""
    true_names = _scored_names(true, options.true_label_map, options)
    pred_names = _scored_names(pred, options.label_map, options)
    types = tuple(sorted({name for name in (*true_names, *pred_names) if name is not None}))
    return true.recoded(true_names, types), pred.recoded(pred_names, types)


def _scored_names(spans: Spans, label_map: Mapping[str, str | None] | None, options: Options) -> list[str | None]:
    # A list of labels may name types that no span has.
    counts = np.bincount(spans.type, minlength=len(spans.types)).tolist()
    return [options.scored_name(name, label_map) if n else None for name, n in zip(spans.types, counts, strict=True)]


def _located(error: SpanEvalError, given: Any, side: str) -> SpanEvalError:
    if isinstance(given, Documents):
        return given.located(error, side)
    return SpanEvalError(error.problem, error.side or side, error.document, error.entity)
