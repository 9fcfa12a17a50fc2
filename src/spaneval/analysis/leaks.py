"""What a redaction leaves visible, and the share of the gold that it wholly protects."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from spaneval.analysis.scored import ScoredCorpus
from spaneval.analysis.units import entity_of
from spaneval.core.arrays import Floats, Ints, Mask, bounds_of
from spaneval.core.coverage import can_leak, distinct_parts
from spaneval.core.exceptions import SpanEvalError, name_repr, suggestion
from spaneval.core.pairs import join
from spaneval.core.spans import Spans, with_shared_types
from spaneval.scoring.goals import OVERALL
from spaneval.scoring.shares import Share, check_open_share, shares_of_units, summed
from spaneval.strategies import FullyCovered, entity_credit

if TYPE_CHECKING:
    import pandas as pd

UNITS = ("characters", "mentions", "entities", "documents")
BETWEEN_PARTS = " … "


class Redaction:
    """The true entities that are to be protected, and every mask, since one of any type protects."""

    def __init__(
        self, scored: ScoredCorpus, types: str | Iterable[str] | None = None, ignore: str | None = None
    ) -> None:
        corpus, options = scored.corpus, scored.options
        if corpus.true.texts is None or not options.scores_spans:
            cure = "Pass `texts`." if options.scores_spans else "Leave `match_on` and `target` out."
            raise SpanEvalError(f"what is visible depends on the texts and on the places of the masks. {cure}")
        self.scored, self.texts, self.strategy = scored, corpus.true.texts, FullyCovered(ignore)
        wanted = options.scored_names(corpus.true.spans, options.true_label_map)
        if types is not None:
            chosen = [types] if isinstance(types, str) else list(types)
            for name in set(chosen) - set(wanted.values()):
                raise SpanEvalError(
                    f"the gold has no type {name_repr(name)}. {suggestion(name, sorted(set(wanted.values())))}"
                )
            wanted = {old: new for old, new in wanted.items() if new in chosen}
        unfiltered = replace(options, ignore_types=None, ignore_all_types_but=None)
        kept = unfiltered.scored_names(corpus.pred.spans, options.label_map)
        true, masks = with_shared_types([corpus.true.spans, corpus.pred.spans], [wanted, kept])
        pairs = join(true, options.confident(masks), texts=self.texts)
        (self.true,), self.masks = with_shared_types([pairs.true]), pairs.pred
        self.is_protected: Mask = entity_credit(self.strategy, pairs) == 1

    def leaks(self) -> dict[str, list[Any]]:
        """The columns of the table of leaks, as plain values."""
        leaked, ids = self.true.take(~self.is_protected), self.scored.ids
        docs = leaked.doc.tolist()
        visible = list(map(self._visible_parts, docs, leaked.fragments.of_rows()))
        quotes = (
            BETWEEN_PARTS.join(self.texts[doc][a:b] for a, b in parts) for doc, parts in zip(docs, visible, strict=True)
        )
        return {
            "document": docs,
            "id": docs if ids is None else [ids[doc] for doc in docs],
            "type": [leaked.types[code] for code in leaked.type.tolist()],
            "start": leaked.start.tolist(),
            "end": leaked.end.tolist(),
            "visible": list(quotes) if self.scored.options.show_text else [None] * len(docs),
            "visible_spans": visible,
            "visible_length": [sum(end - start for start, end in parts) for parts in visible],
        }

    def shares(self, group_by: str | None, by_type: bool) -> dict[str, dict[str, Share]]:
        """The protected share of each unit: for each type, or else under the one name "Overall"."""
        true = self.true
        if group_by is not None and group_by not in true.attribute_names and len(true):
            problem = f"`group_by` names {name_repr(group_by)}, which no true entity has."
            raise SpanEvalError(f"{problem} {suggestion(group_by, true.attribute_names)}")
        names, parts = true.types if by_type else (OVERALL,), distinct_parts(true, by_type)
        found, total = (self._between(parts, own) for own in (self._can_leak & self._is_masked, self._can_leak))
        tables: list[Floats] = [summed(parts.doc, parts.type * by_type, found, total, len(names))]
        for unit in (np.arange(len(true)), entity_of(true, self.texts, group_by), true.doc):
            tables.append(shares_of_units(true.doc, true.type * by_type, unit, self.is_protected, len(names)))
        return {
            name: {unit: Share(*table[row].tolist()) for unit, table in zip(UNITS, tables, strict=True)}
            for row, name in enumerate(names)
        }

    def other_text(self) -> tuple[int, int]:
        """Of the characters that are in no true entity of any type: how many are hidden, and how many there are."""
        is_other = self._can_leak & ~self._covered_by(self.scored.corpus.true.spans)
        return int(np.count_nonzero(is_other & self._is_masked)), int(np.count_nonzero(is_other))

    @cached_property
    def _bounds(self) -> Ints:
        """Where each text begins, when all are laid end to end."""
        return bounds_of(list(map(len, self.texts)))

    @cached_property
    def _can_leak(self) -> Mask:
        return can_leak("".join(self.texts), self.strategy.ignore)

    @cached_property
    def _is_masked(self) -> Mask:
        return self._covered_by(self.masks)

    def _covered_by(self, spans: Spans) -> Mask:
        parts, depth = spans.by_fragment(), np.zeros(self._bounds[-1] + 1, dtype=np.int32)
        np.add.at(depth, self._bounds[parts.doc] + parts.start, 1)
        np.add.at(depth, self._bounds[parts.doc] + parts.end, -1)
        return depth.cumsum(dtype=np.int32)[:-1] > 0

    def _between(self, parts: Spans, chosen: Mask) -> Ints:
        running, base = bounds_of(chosen), self._bounds[parts.doc]
        return running[base + parts.end] - running[base + parts.start]

    def _visible_parts(self, doc: int, fragments: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
        """The stretches that no mask covers, from their first character that can leak to their last."""
        base, parts = self._bounds[doc], []
        for start, end in fragments:
            is_masked, counts = (own[base + start : base + end] for own in (self._is_masked, self._can_leak))
            for first, stop in pairwise([0, *(np.flatnonzero(np.diff(is_masked)) + 1).tolist(), end - start]):
                if not is_masked[first] and len(at := np.flatnonzero(counts[first:stop])):
                    parts.append((start + first + int(at[0]), start + first + int(at[-1]) + 1))
        return parts or list(fragments)  # an entity of punctuation alone, which no mask touches


def protection_frame(redaction: Redaction, group_by: str | None, by_type: bool, confidence: float) -> "pd.DataFrame":
    import pandas as pd

    check_open_share("confidence", confidence)
    rows = [
        (name, unit, int(own.total), int(own.found), own.share, own.lower_bound(confidence))
        for name, shares in redaction.shares(group_by, by_type).items()
        for unit, own in shares.items()
    ]
    frame = pd.DataFrame(rows, columns=["entity_type", "unit", "total", "protected", "share", "share_low"])
    frame = frame.set_index(["entity_type", "unit"]) if by_type else frame.drop(columns="entity_type").set_index("unit")
    hidden, total = redaction.other_text()
    frame.attrs = {"other_characters": total, "other_hidden": hidden, "other_hidden_share": hidden / (total or 1)}
    frame.attrs["signature"] = protection_signature(redaction, group_by, confidence)
    return frame


def protection_signature(redaction: Redaction, group_by: str | None, confidence: float) -> str:
    settings = {"types": ",".join(redaction.true.types), "group_by": group_by, "confidence": confidence}
    return "|".join(
        [redaction.scored.signature(redaction.strategy), *(f"{name}:{own}" for name, own in settings.items() if own)]
    )
