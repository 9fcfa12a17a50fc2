"""The matchings: which candidate pairs count, and what each entity then adds to the counts."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from spaneval.core import peer_matching
from spaneval.core.counts import ACTUAL, CORRECT, INCORRECT, INFLATED, MISSED, POSSIBLE, SPURIOUS, Entry
from spaneval.core.pairs import Pairs
from spaneval.core.spans import Floats, Ints, Mask

MATCHINGS = ("one_to_one", "many_to_many", "nervaluate", "spaneval-0.2")


class CreditRule(Protocol):
    """What a matching needs to know of a strategy."""

    @property
    def require_type_match(self) -> bool: ...
    @property
    def _unites_predictions(self) -> bool: ...
    def _pair_credit(self, pairs: Pairs) -> Floats: ...
    def _entity_credit(self, pairs: Pairs) -> Floats: ...


@dataclass(slots=True)
class Verdicts:
    """What became of every entity under one strategy."""

    links: Pairs  # the pairs that count: the chosen ones, or all of them when many to many
    credit: Floats  # for each true entity
    inflated: Floats  # the part of that credit that is owed to over-long predictions
    one_to_one: bool
    type_blind: bool

    @property
    def true_linked(self) -> Mask:
        return _marked(self.links.true_index, len(self.links.true))

    @property
    def pred_linked(self) -> Mask:
        return _marked(self.links.pred_index, len(self.links.pred))

    def by_type(self) -> list[Entry]:
        """The entries of a ledger whose rows are the types."""
        return self.entries(self.links.true.type, self.links.pred.type, follow_partner=self.type_blind)

    def entries(self, true_row: Ints, pred_row: Ints, *, follow_partner: bool) -> list[Entry]:
        """Ledger entries, given each entity's row. With `follow_partner`, a paired prediction joins its partner's."""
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
        serving = links.pred_index[types[links.true.type[links.true_index]]]
        return (own & ~self.pred_linked) | _marked(serving, len(links.pred))


def judge(pairs: Pairs, rule: CreditRule, matching: str, *, prefer_nearest: bool = False) -> Verdicts:
    """Match the entities and give each true one its credit. `prefer_nearest` is nervaluate's rule for `ent_type`."""
    if matching == "many_to_many":
        return _many_to_many(pairs, pairs, rule)
    if matching == "spaneval-0.2":
        return _many_to_many(pairs, pairs if rule._unites_predictions else peer_matching.largest_overlaps(pairs), rule)
    credit = rule._pair_credit(pairs)
    if rule.require_type_match:
        credit = credit * pairs.same_type
    if matching == "nervaluate":
        chosen = peer_matching.claim_in_list_order(pairs, credit, prefer_nearest)
    else:
        chosen = pairs.contests.settle(credit, pairs.same_type)
    links, n_true = pairs.take(chosen), len(pairs.true)
    earned, inflated = np.zeros(n_true), np.zeros(n_true)
    earned[links.true_index] = credit[chosen]
    inflated[links.true_index] = (credit * pairs.over_long)[chosen]
    return Verdicts(links, earned, inflated, one_to_one=True, type_blind=not rule.require_type_match)


def _many_to_many(pairs: Pairs, consulted: Pairs, rule: CreditRule) -> Verdicts:
    if rule.require_type_match:
        consulted = consulted.take(consulted.same_type)
    credit = rule._entity_credit(consulted)
    inflated = np.zeros(len(credit))
    if pairs.over_long.any():
        over_long = _marked(pairs.pred_index[pairs.over_long], len(pairs.pred))[consulted.pred_index]
        inflated = np.maximum(credit - rule._entity_credit(consulted.take(~over_long)), 0)
    return Verdicts(pairs, credit, inflated, one_to_one=False, type_blind=not rule.require_type_match)


def _marked(index: Ints, size: int) -> Mask:
    mask = np.zeros(size, dtype=bool)
    mask[index] = True
    return mask
