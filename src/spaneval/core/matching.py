"""The result of matching under one strategy, and what each entity then adds to the counts."""

from dataclasses import dataclass

import numpy as np

from spaneval.core.arrays import Floats, Ints, Mask
from spaneval.core.counts import ACTUAL, CORRECT, INCORRECT, INFLATED, MISSED, POSSIBLE, SPURIOUS, Entry
from spaneval.core.pairs import Pairs


@dataclass(slots=True)
class MatchResult:
    """What became of every entity under one strategy."""

    links: Pairs  # the pairs that count: the chosen ones, or all of them when many to many
    credit: Floats  # for each true entity
    inflated: Floats  # the part of that credit that is owed to over-long predictions
    one_to_one: bool
    type_blind: bool

    @property
    def true_linked(self) -> Mask:
        return mask_of(self.links.true_index, len(self.links.true))

    @property
    def pred_linked(self) -> Mask:
        return mask_of(self.links.pred_index, len(self.links.pred))

    def by_type(self) -> list[Entry]:
        """Entries whose rows are the types."""
        return self.entries(self.links.true.type, self.links.pred.type, follow_partner=self.type_blind)

    def entries(self, true_row: Ints, pred_row: Ints, *, follow_partner: bool) -> list[Entry]:
        """Entries, given each entity's row. With `follow_partner`, a paired prediction joins its partner's."""
        true, pred = self.links.true, self.links.pred
        linked, spurious = self.true_linked, ~self.pred_linked
        entries = [
            Entry(CORRECT, true.doc, true_row, self.credit),
            Entry(INCORRECT, true.doc, true_row, linked - self.credit),
            Entry(MISSED, true.doc, true_row, ~linked),
            Entry(POSSIBLE, true.doc, true_row, np.ones(len(true))),
            Entry(INFLATED, true.doc, true_row, self.inflated),
            Entry(SPURIOUS, pred.doc, pred_row, spurious),
        ]
        if self.one_to_one and not follow_partner:
            return [*entries, Entry(ACTUAL, pred.doc, pred_row, np.ones(len(pred)))]
        return [*entries, Entry(ACTUAL, true.doc, true_row, linked), Entry(ACTUAL, pred.doc, pred_row, spurious)]

    def counted_by(self, types: Mask) -> Mask:
        """Which predictions the rows of the given types account for."""
        links = self.links
        own: Mask = types[links.pred.type]
        if self.one_to_one and not self.type_blind:
            return own
        paired = links.pred_index[types[links.true.type[links.true_index]]]
        return (own & ~self.pred_linked) | mask_of(paired, len(links.pred))


def mask_of(index: Ints, size: int) -> Mask:
    """A mask that is true at the given indices."""
    mask = np.zeros(size, dtype=bool)
    mask[index] = True
    return mask
