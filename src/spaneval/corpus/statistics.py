"""What a corpus holds, in counts that add. A stored `Tally` names these fields."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class CorpusStats:
    """The numbers of documents, of entities by type, and of things that were not as they should be."""

    n_docs: int = 0
    true_types: Mapping[str, int] = field(default_factory=dict)
    pred_types: Mapping[str, int] = field(default_factory=dict)
    given_types: frozenset[str] = frozenset()  # before label maps and filters
    repairs: int = 0
    discarded_gold: int = 0
    unplaced: int = 0
    absent: int = 0
    other_tokens: int = 0
    first_other_token: tuple[str, str] | None = None  # true and predicted
    unread: frozenset[str] = frozenset()  # fields that only the predictions' file has besides
    copied: int = 0  # the predictions, where there are such fields and all equal the gold
    same_bounds: int = 0  # pairs
    identical: int = 0  # those that have the same type too

    def __add__(self, other: "CorpusStats") -> "CorpusStats":
        return CorpusStats(*map(_added, vars(self).values(), vars(other).values()))


def _added(ours: Any, theirs: Any) -> Any:
    """Numbers add, also within dicts, and sets unite. Of two examples, the first stays."""
    if isinstance(ours, int):
        return ours + theirs
    if isinstance(ours, Mapping):
        return {**ours, **{name: ours.get(name, 0) + count for name, count in theirs.items()}}
    return ours | theirs if isinstance(ours, frozenset) else ours or theirs
