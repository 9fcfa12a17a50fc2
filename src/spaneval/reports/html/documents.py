"""The worst documents, each cut down to the passages that hold its errors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from spaneval.analysis.diagnosis import KINDS, NONE
from spaneval.analysis.mistakes import Mistake, Mistakes
from spaneval.analysis.quoting import window
from spaneval.analysis.relation_errors import ARGUMENTS
from spaneval.core.arrays import Ints, Mask
from spaneval.core.entity import fragments_of
from spaneval.reports.errors import document_name
from spaneval.reports.html.lanes import Mark, Segment, lay_out, runs_leftward

ERRORS_ON_A_PAGE = 3000  # shared equally among the documents that are shown
ERRORS_IN_ANY_DOCUMENT = 20  # however many documents there are, each may show this many
# In characters: a text that is shown whole, the context around an error, and the most that is shown of one error.
WHOLE, REACH, LONGEST = 320, 70, 800
RIGHT, WRONG, ALONE = "right", "wrong", "alone"


class Passage(NamedTuple):
    """Some mistakes and the text that they lie in. It has no segments where there is no such text."""

    mistakes: list[Mistake]
    segments: Sequence[Segment] = ()
    undrawn: int = 0
    leftward: bool = False
    cut_before: bool = False
    cut_after: bool = False


class Document(NamedTuple):
    name: str
    n_errors: int
    n_left_out: int
    passages: list[Passage]


def worst_documents(mistakes: Mistakes, ids: Sequence[str | int] | None, limit: int) -> list[Document]:
    """Up to `limit` documents, the one with the most errors first."""
    n_errors = np.bincount(mistakes.doc, minlength=mistakes.diagnosis.pairs.true.n_docs)
    docs = _chosen_documents(mistakes, n_errors, limit)
    shown: dict[int, list[Mistake]] = {doc: [] for doc in docs}
    share = max(ERRORS_ON_A_PAGE // max(len(docs), 1), ERRORS_IN_ANY_DOCUMENT)
    chosen = [index for doc in sorted(docs) for index in _chosen_mistakes(mistakes, doc, share).tolist()]
    for mistake in mistakes.take(np.array(chosen, dtype=np.int64)):
        shown[mistake.doc].append(mistake)
    painter = _Painter(mistakes)
    return [
        Document(document_name(doc, ids), total, total - len(own), list(painter.passages(doc, own)))
        for (doc, own), total in zip(shown.items(), n_errors[docs].tolist(), strict=True)
    ]


def _chosen_documents(mistakes: Mistakes, n_errors: Ints, limit: int) -> list[int]:
    """The worst documents. So that no filter comes up empty, up to half are the worst for a kind and a type."""
    ranked = (-n_errors).argsort(kind="stable")[: np.count_nonzero(n_errors)]
    rank = np.zeros(len(n_errors), dtype=np.int64)
    rank[ranked] = np.arange(len(ranked))
    mistake_rank = rank[mistakes.doc]
    worst_first = mistake_rank.argsort(kind="stable")
    reserved = np.unique(mistake_rank[worst_first[_first_of_kind_and_type(mistakes, worst_first)]])[: limit // 2]
    others = np.setdiff1d(np.arange(min(limit, len(ranked))), reserved)[: limit - len(reserved)]
    return ranked[np.union1d(reserved, others)].tolist()


def _chosen_mistakes(mistakes: Mistakes, doc: int, limit: int) -> Ints:
    """A document's first mistakes, after one of each kind and type."""
    own = np.arange(*mistakes.doc.searchsorted([doc, doc + 1]))
    return np.sort(own[(~_first_of_kind_and_type(mistakes, own)).argsort(kind="stable")[:limit]])


def _first_of_kind_and_type(mistakes: Mistakes, chosen: Ints) -> Mask:
    """Which of the chosen mistakes have a kind and a type that none before them has."""
    entity_type = np.where(mistakes.true_type[chosen] != NONE, mistakes.true_type[chosen], mistakes.pred_type[chosen])
    is_first = np.zeros(len(chosen), dtype=bool)
    is_first[np.unique(entity_type * len(KINDS) + mistakes.kind[chosen], return_index=True)[1]] = True
    return is_first


class _Painter:
    """Draws every span, right or wrong, over the passages of a document."""

    def __init__(self, mistakes: Mistakes) -> None:
        diagnosis = mistakes.diagnosis
        self.pairs = pairs = diagnosis.pairs
        is_alone = (diagnosis.true == NONE) | (diagnosis.pred == NONE)
        status = np.select([diagnosis.credit == 1, is_alone], [RIGHT, ALONE], WRONG)
        # Many to many, a prediction may be in no row or in several. It is right if it earns full credit in one.
        pred_status = np.where(diagnosis.piece_of != NONE, WRONG, RIGHT)
        for rows in (status != RIGHT, status == RIGHT):
            pred_status[diagnosis.pred[rows & (diagnosis.pred != NONE)]] = status[rows & (diagnosis.pred != NONE)]
        self.sides = [("true", pairs.true, status[: len(pairs.true)]), ("pred", pairs.pred, pred_status)]

    def passages(self, doc: int, mistakes: list[Mistake]) -> Iterator[Passage]:
        if self.pairs.texts is None:
            yield Passage(mistakes)
            return
        text = self.pairs.texts[doc]
        for stretch in _stretches(text, mistakes):
            first, last, own = stretch.first, stretch.last, stretch.mistakes
            segments, undrawn = lay_out(text, first, last, list(self._marks(doc, first, last)))
            yield Passage(own, segments, undrawn, runs_leftward(text[first:last]), first > 0, last < len(text))

    def _marks(self, doc: int, first: int, last: int) -> Iterator[Mark]:
        for side, spans, status in self.sides:
            own = np.arange(*spans.doc.searchsorted([doc, doc + 1]))
            own = own[(spans.start[own] < last) & (spans.end[own] > first)]
            rows = spans.take(own)
            for row, (entity, verdict) in enumerate(zip(rows.entities(), status[own].tolist(), strict=True)):
                name, sign = entity.entity_type, "✓" if verdict == RIGHT else "✗"
                confidence = "" if entity.score is None else f", confidence {entity.score:.3g}"
                tooltip = f"{'true' if side == 'true' else 'predicted'} {name} {entity.start}:{entity.end}{confidence}"
                parts = (
                    zip((":head", ":tail"), rows.columns[ARGUMENTS][row], strict=True)
                    if ARGUMENTS in rows.columns
                    else [("", entity)]
                )
                for role, part in parts:
                    visible = (own for own in fragments_of(part) if own[0] < last and own[1] > first)
                    yield from (Mark(*own, side, verdict, f"{sign}{name}{role}", tooltip) for own in visible)


@dataclass
class _Stretch:
    """The offsets of a passage, its mistakes, and how far they reach."""

    first: int
    last: int
    mistakes: list[Mistake]
    reached: int = 0


def _stretches(text: str, mistakes: list[Mistake]) -> list[_Stretch]:
    """Mistakes that are near each other share a stretch. Mentions that are not in a long text get an empty one."""
    if len(text) <= WHOLE:
        return [_Stretch(0, len(text), mistakes)]
    stretches: list[_Stretch] = []
    for (start, end), mistake in sorted(((m.extent, m) for m in mistakes if m.extent), key=itemgetter(0)):
        end = min(end, start + LONGEST)
        first, last = window(text, start, end, REACH)
        if stretches and first <= stretches[-1].last:
            previous = stretches[-1]
            gap = start - previous.reached
            if start < previous.first + (WHOLE if gap > REACH // 2 else LONGEST):
                previous.last, previous.reached = max(previous.last, last), max(previous.reached, end)
                previous.mistakes.append(mistake)
                continue
            if gap >= 0:
                previous.last = first = window(text, start, end, gap // 2)[0]
        stretches.append(_Stretch(first, last, [mistake], end))
    unplaced = [mistake for mistake in mistakes if not mistake.extent]
    return [*stretches, _Stretch(0, 0, unplaced)] if unplaced else stretches
