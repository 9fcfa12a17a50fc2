"""The confusion matrix of the commonest types."""

from typing import NamedTuple

import numpy as np

from spaneval.analysis.diagnosis import NONE, Diagnosis
from spaneval.analysis.errors import confusion_counts
from spaneval.core.pairs import Pairs
from spaneval.reports.escaping import display_width
from spaneval.reports.html.listing import Tags
from spaneval.reports.html.sheets import WRAPS_AT, Link, figure, width_of

MAX_TYPES = 24
MOST_LEVEL_HEADINGS = 8  # more are set upright
AGREE, DIFFER = "agree", "differ"


class RareTypes(NamedTuple):
    """The types that share the last row and column before the margins, and the name that they go by there."""

    codes: frozenset[int]
    name: str

    @classmethod
    def of(cls, pairs: Pairs) -> "RareTypes":
        types = pairs.true.types
        frequency = np.bincount(np.append(pairs.true.type, pairs.pred.type), minlength=len(types))
        codes = (-frequency).argsort(kind="stable")[MAX_TYPES - 1 :].tolist() if len(types) > MAX_TYPES else []
        name = f"({len(codes):,} others)"
        while name in types:
            name = f"({name})"
        return cls(frozenset(codes), name)

    def tags(self, true: int, pred: int) -> Tags:
        tags = tuple(f"{side}={self.name}" for side, code in (("true", true), ("pred", pred)) if code in self.codes)
        return (*tags, f"types={AGREE if true == pred else DIFFER}") if len(tags) == 2 else tags


class MatrixCell(NamedTuple):
    """`share` is of the true type, or else the predicted one. `asides` are the errors that a diagonal cell holds."""

    number: str | Link
    share: float = 0
    is_diagonal: bool = False
    asides: tuple[Link, ...] = ()


class Matrix(NamedTuple):
    """It has a row and a column for each name, and one more of each for the margins."""

    names: list[str]
    rows: list[list[MatrixCell]]
    has_rare_types: bool

    @property
    def is_upright(self) -> bool:
        return len(self.names) > MOST_LEVEL_HEADINGS

    @property
    def width(self) -> float:
        """The room that it needs, in em."""
        headings = [min(display_width(name), WRAPS_AT) for name in (*self.names, "spurious")]
        figures = [max(map(_characters, column)) for column in zip(*self.rows, strict=True)]
        least = [2] * len(headings) if self.is_upright else headings
        return width_of([max(headings), *map(max, least, figures)])


def matrix(diagnosis: Diagnosis, rare: RareTypes) -> Matrix:
    types, true, pred = diagnosis.pairs.true.types, diagnosis.true_type, diagnosis.pred_type
    kept = [code for code in range(len(types)) if code not in rare.codes]
    names = [types[code] for code in kept] + [rare.name] * bool(rare.codes)
    place = np.append(np.full(len(types), len(kept)), NONE)
    place[kept] = np.arange(len(kept))

    counts = confusion_counts(place[true], place[pred], len(names))
    agreeing = np.bincount(place[true[true == pred]], minlength=len(names))
    imperfect = np.bincount(place[true[(true == pred) & (diagnosis.credit < 1)]], minlength=len(names))
    of_row, of_column = np.maximum(counts.sum(axis=1), 1), np.maximum(counts.sum(axis=0), 1)

    def diagonal(at: int) -> MatrixCell:
        # Two rare types meet here whether they are the same or not, and only the first is agreement.
        filters, differing = {"true": names[at], "pred": names[at]}, counts[at, at] - agreeing[at]
        asides = [Link(f"✗{imperfect[at]:,}", filters | ({"types": AGREE} if at == len(kept) else {}))]
        asides = asides * bool(imperfect[at]) + [Link(f"≠{differing:,}", filters | {"types": DIFFER})] * bool(differing)
        return MatrixCell(f"{agreeing[at]:,}", agreeing[at] / of_row[at], True, tuple(asides))

    def cell(row: int, column: int) -> MatrixCell:
        count, margin = int(counts[row, column]), len(names)
        if not count:
            return MatrixCell("", is_diagonal=row == column != margin)
        if row == margin:
            return MatrixCell(figure(count, pred=names[column], outcome="spurious"), count / of_column[column])
        if column == margin:
            return MatrixCell(figure(count, true=names[row], outcome="missed"), count / of_row[row])
        if row == column:
            return diagonal(row)
        return MatrixCell(figure(count, true=names[row], pred=names[column]), count / of_row[row])

    places = range(len(counts))
    return Matrix(names, [[cell(row, column) for column in places] for row in places], bool(rare.codes))


def _characters(cell: MatrixCell) -> int:
    """On paper, each figure of a cell has a line of its own."""
    return max(len(own.text if isinstance(own, Link) else own) for own in (cell.number, *cell.asides))
