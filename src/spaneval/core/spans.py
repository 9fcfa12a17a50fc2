"""The spans of a whole corpus as a few arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from spaneval.core.entity import Entity
from spaneval.core.exceptions import SpanEvalError

Ints: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float64]
Mask: TypeAlias = NDArray[np.bool_]


@dataclass(slots=True)
class Spans:
    """Valid spans, grouped by document. The arrays are shared between copies and never written to.

    A mention that is not in its text runs from minus its length to 0, so it has a length and overlaps no true span.
    """

    n_docs: int
    doc: Ints
    start: Ints
    end: Ints
    type: Ints
    types: tuple[str, ...]
    score: Floats | None = None  # NaN where a span has none
    quote: NDArray[Any] | None = None
    replacement: NDArray[Any] | None = None
    position: Ints | None = None  # place in the input, once sorting has changed it

    def __len__(self) -> int:
        return len(self.doc)

    @property
    def length(self) -> Ints:
        return self.end - self.start

    @property
    def unplaced(self) -> Mask:
        return self.start < 0

    @property
    def input_order(self) -> Ints:
        """Numbers that rise in the order in which the spans were given."""
        return np.arange(len(self)) if self.position is None else self.position

    def take(self, index: Ints | Mask | slice) -> "Spans":
        """The chosen spans, which must still be grouped by document."""
        optional = (self.score, self.quote, self.replacement, self.position)
        return Spans(
            self.n_docs,
            self.doc[index],
            self.start[index],
            self.end[index],
            self.type[index],
            self.types,
            *[None if column is None else column[index] for column in optional],  # type: ignore[arg-type]
        )

    def moved(self, new_doc: Ints, n_docs: int) -> "Spans":
        """Move document `i` to `new_doc[i]`, or drop it where that is -1."""
        doc = new_doc[self.doc]
        order = np.argsort(doc, kind="stable")[np.count_nonzero(doc < 0) :]
        return replace(self.take(order), n_docs=n_docs, doc=doc[order])

    def recoded(self, names: Sequence[str | None], types: tuple[str, ...]) -> "Spans":
        """Give type `i` the name `names[i]` and its code in `types`; drop it where the name is None."""
        code_of = {name: code for code, name in enumerate(types)}
        codes = [-1 if name is None else code_of[name] for name in names]
        new_type = np.array(codes, dtype=np.int64)[self.type]
        columns = (self.score, self.quote, self.replacement, self.position)
        recoded = Spans(self.n_docs, self.doc, self.start, self.end, new_type, types, *columns)
        return recoded.take(new_type >= 0) if -1 in codes else recoded

    def sorted(self, width: int) -> "Spans":
        """Order by document, start, end and type code, so that nothing later depends on the order of the input."""
        start = on_one_line(self.doc, np.maximum(self.start, -1), width)
        if (start[1:] > start[:-1]).all():
            return self
        order = start.argsort(kind="stable")
        tied = np.zeros(len(order) + 1, dtype=bool)
        tied[1:-1] = np.diff(start[order]) == 0
        tied = tied[1:] | tied[:-1]
        if tied.any():
            ties = order[tied]
            columns = (self.score, self.type, self.end, self.start, start)
            order[tied] = ties[np.lexsort([column[ties] for column in columns if column is not None])]
        ordered = self.take(order)
        ordered.position = self.input_order[order]
        return ordered

    def entities(self, texts: Sequence[str] | None = None) -> list[Entity]:
        """The spans as objects, with their text where it is known."""
        starts, ends, nothing = self.start.tolist(), self.end.tolist(), [None] * len(self)
        quotes = nothing if self.quote is None else self.quote.tolist()
        if texts is not None:
            places = zip(self.doc.tolist(), starts, ends, quotes, strict=True)
            quotes = [quote if start < 0 else texts[doc][start:end] for doc, start, end, quote in places]
        return [
            Entity(self.types[code], *((start, end) if start >= 0 else (None, None)), *details)  # type: ignore[arg-type,call-arg,unused-ignore]
            for code, start, end, *details in zip(
                self.type.tolist(),
                starts,
                ends,
                quotes,
                nothing if self.replacement is None else self.replacement.tolist(),
                nothing if self.score is None else [s if s == s else None for s in self.score.tolist()],
                strict=True,
            )
        ]

    def error_at(self, index: int, problem: str) -> SpanEvalError:
        """An error that names the document and entity of one span, while the spans are in input order."""
        doc = int(self.doc[index])
        return SpanEvalError(problem, None, doc, int(index - self.doc.searchsorted(doc)))


def on_one_line(group: Ints, offset: Ints, width: int) -> Ints:
    """Lay groups (documents, usually) end to end, `width` apart, so that one sort or search serves them all."""
    return group * width + offset


def line_width(n_groups: int, *sides: Spans) -> int:
    """A width for `on_one_line` that keeps the groups of these spans apart."""
    width = 2 + max([int(side.end.max()) for side in sides if len(side.end)], default=0)
    if n_groups * width >= 2**62:
        raise SpanEvalError(
            f"offsets up to {width - 2:,} in a corpus of this size are past the limit of one call. "
            "Score it in batches with a Tally."
        )
    return width


def expand_ranges(first: Ints, count: Ints) -> Ints:
    """The concatenation of `range(first[i], first[i] + count[i])` for every `i`."""
    shift = (first + count - count.cumsum()).repeat(count)
    return shift + np.arange(len(shift))


def bounds_of(lengths: Sequence[int] | Ints) -> Ints:
    """Where each of some consecutive runs begins, and then where the last one ends."""
    bounds = np.zeros(len(lengths) + 1, dtype=np.int64)
    np.cumsum(lengths, out=bounds[1:])
    return bounds


def first_of_each(keys: Ints) -> Mask:
    """Which elements open a run of equal keys."""
    first = np.ones(len(keys), dtype=bool)
    first[1:] = keys[1:] != keys[:-1]
    return first


def merged(parts: Sequence[Spans]) -> Spans:
    """Several sets of spans over the same documents, as one."""
    if len(parts) == 1:
        return parts[0]
    types = tuple(sorted({name for part in parts for name in part.types}))
    parts = [part.recoded(part.types, types) for part in parts]

    def column(name: str, filler: object = None) -> Any:
        columns = [getattr(part, name) for part in parts]
        if all(column is None for column in columns):
            return None
        return np.concatenate(
            [np.full(len(p), filler) if c is None else c for p, c in zip(parts, columns, strict=True)]
        )

    doc, start, end, type_code = map(column, ("doc", "start", "end", "type"))
    details = column("score", np.nan), column("quote"), column("replacement")
    return Spans(parts[0].n_docs, doc, start, end, type_code, types, *details).take(doc.argsort(kind="stable"))
