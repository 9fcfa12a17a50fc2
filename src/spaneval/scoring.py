"""The one scorer: a joined corpus, counted under any strategy."""

from collections.abc import Hashable

import numpy as np

from spaneval.core.counts import ACTUAL, SPURIOUS, Counts, Entry, Ledger
from spaneval.core.coverage import character_ledger, uncounted_characters
from spaneval.core.exceptions import SpanEvalError
from spaneval.core.matching import Verdicts, judge
from spaneval.core.pairs import Pairs
from spaneval.core.peer_matching import covering_percentage
from spaneval.core.spans import Ints, Mask
from spaneval.strategies import AnyOverlap, EntityCountStrategy, EntType, Strategy, TextCoverage
from spaneval.strategy_names import PerType, describe, is_built_in

# Many to many whatever `matching` says, so that its missed and spurious entities are those that touch nothing.
TOUCHING = AnyOverlap(name="touching")


class Scorer:
    """Counts the pairs of a corpus under each strategy that is asked for, once."""

    def __init__(self, pairs: Pairs, matching: str | None = None) -> None:
        self.pairs, self.matching = pairs, matching
        self.types = pairs.true.types
        # Each value holds its strategy, so that the id in a key is never reused.
        self._verdicts: dict[Hashable, tuple[Verdicts, Strategy]] = {}
        self._counts: dict[Hashable, tuple[Counts, Strategy]] = {}

    def counts(self, strategy: Strategy) -> Counts:
        """The counts of the whole corpus."""
        key = _key(strategy)
        if key not in self._counts:
            self._counts[key] = self.ledger(strategy).counts(self.types), strategy
        return self._counts[key][0]

    def verdicts(self, strategy: Strategy) -> Verdicts:
        """The pairing behind the overall row, and each true entity's credit."""
        if not isinstance(strategy, EntityCountStrategy):
            raise SpanEvalError(f"{strategy.name} has no single pairing of entities. Pass one such as 'strict'.")
        key = _key(strategy)
        if key not in self._verdicts:
            self._verdicts[key] = self._judge(self.pairs, strategy), strategy
        return self._verdicts[key][0]

    def ledger(self, strategy: Strategy) -> Ledger:
        """The counts, itemised by document and type."""
        if isinstance(strategy, TextCoverage):
            return character_ledger(self.pairs.true, self.pairs.pred, strategy.require_type_match)
        if isinstance(strategy, PerType):
            return self._mixed_ledger(strategy)
        overall, by_type = self.verdicts(strategy), self._verdicts_by_type(strategy)
        rows = by_type.by_type()
        return Ledger(rows, rows if by_type is overall else overall.by_type())

    def _judge(self, pairs: Pairs, strategy: EntityCountStrategy) -> Verdicts:
        matching = strategy.matching if self.matching is None or strategy == TOUCHING else self.matching
        if matching == "nervaluate":
            return judge(covering_percentage(pairs), strategy, matching, prefer_nearest=isinstance(strategy, EntType))
        return judge(pairs, strategy, matching)

    def _verdicts_by_type(self, strategy: Strategy) -> Verdicts:
        # nervaluate pairs each type again on its own, so its rows need not sum to its overall row.
        if self.matching == "nervaluate" and isinstance(strategy, EntityCountStrategy) and strategy != TOUCHING:
            return self._judge(self.pairs.take(self.pairs.same_type), strategy)
        return self.verdicts(strategy)

    def _mixed_ledger(self, mixed: PerType) -> Ledger:
        """Each type's row under its own strategy; overall, their sum and the predictions that none of them counted."""
        true, pred = self.pairs.true, self.pairs.pred
        strategies = mixed.of_types(self.types)
        shares: dict[Hashable, tuple[Strategy, Mask]] = {}
        for code, strategy in enumerate(strategies):
            shares.setdefault(_key(strategy), (strategy, np.zeros(len(self.types), dtype=bool)))[1][code] = True
        rows = [
            entry._replace(amount=entry.amount * types[entry.row])
            for strategy, types in shares.values()
            for entry in self.ledger(strategy).rows
        ]
        uncounted: Ints | Mask = np.ones(len(pred), dtype=bool)
        if any(isinstance(strategy, TextCoverage) for strategy in strategies):
            uncounted = uncounted_characters(true, pred, np.array([s.require_type_match for s in strategies]))
        else:
            for strategy, types in shares.values():
                uncounted = uncounted & ~self._verdicts_by_type(strategy).counted_by(types)
        return Ledger(rows, [*rows, *(Entry(column, pred.doc, pred.type, uncounted) for column in (SPURIOUS, ACTUAL))])


def _key(strategy: Strategy) -> Hashable:
    # A user's strategy may be unhashable, or changed between calls.
    return strategy if is_built_in(strategy) else (id(strategy), describe(strategy))
