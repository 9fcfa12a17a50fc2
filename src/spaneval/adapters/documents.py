"""What every adapter and reader returns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, NamedTuple, overload

import numpy as np

from spaneval.adapters.tokenized import Tokenized
from spaneval.core.entity import Entity
from spaneval.core.exceptions import SpanEvalError
from spaneval.core.spans import Ints, Spans

CHARACTERS, TOKENS = "characters", "tokens"
ENTITY_BATCH = 4096  # documents whose objects are made together while iterating


class Source(NamedTuple):
    """Where documents were read: one file or a file for each, and the line on which each begins."""

    path: str | Sequence[str]
    lines: Sequence[int] | Ints | None = None

    def of(self, doc: int) -> str:
        path = self.path if isinstance(self.path, str) else self.path[doc]
        return path if self.lines is None else f"{path}:{self.lines[doc]}"


@dataclass(eq=False, repr=False)
class Documents(Sequence[list[Entity]]):
    """A sequence of documents, each a list of `Entity`, held as columns.

    `texts`, `ids` and `tokens` are None where they are not known. `repairs` counts the runs of tags that broke their
    scheme. The other attributes are internal.
    """

    spans: Spans
    texts: Sequence[str] | None = None
    ids: Sequence[str | int] | None = None
    unit: str | None = CHARACTERS  # None where there is nothing to tell it by
    repairs: int = 0
    settings: Mapping[str, str] = field(default_factory=dict)  # choices that moved spans, for the signature
    tokenized: Tokenized | None = None
    source: Source | None = None
    absent: int = 0  # true documents that were not among these when the sides were paired
    other_tokens: Sequence[tuple[str, str]] = ()  # true and own, where they differed when the sides were lined up
    unread: frozenset[str] = frozenset()  # the fields or columns that their file has besides

    @classmethod
    def on_tokens(cls, tokenized: Tokenized, texts: Sequence[str] | None = None) -> "Documents":
        """Documents whose spans come from tags or token indices."""
        return cls(tokenized.decoded.spans, texts).retokenized(tokenized)

    def retokenized(self, tokenized: Tokenized) -> "Documents":
        """The same documents with the spans of `tokenized`."""
        settings = {key: value for key, value in self.settings.items() if key != "scheme"}
        return replace(
            self,
            spans=tokenized.place(tokenized.decoded.spans),
            unit=CHARACTERS if tokenized.offsets else TOKENS,
            repairs=len(tokenized.decoded.repaired),
            settings=settings | (tokenized.decoding.settings if tokenized.decoding else {}),
            tokenized=tokenized,
        )

    @property
    def tokens(self) -> list[list[str]] | None:
        """Each document's tokens, where it came with them."""
        if not (self.tokenized and self.tokenized.offsets) or self.texts is None:
            return None
        return [self.tokenized.tokens(doc, text) for doc, text in enumerate(self.texts)]

    @property
    def _joined_tokens(self) -> list[list[str]] | None:
        """The tokens, where each text is just these with single spaces between."""
        offsets = self.tokenized and self.tokenized.offsets
        return self.tokens if offsets and offsets.joined else None

    def take(self, documents: Ints) -> "Documents":
        """The chosen documents, each at most once, in the given order."""
        new_doc = np.full(len(self), -1)
        new_doc[documents] = np.arange(len(documents))
        chosen = documents.tolist()

        def of_chosen(values: Any) -> Any:
            return values if values is None or isinstance(values, str) else [values[doc] for doc in chosen]

        tokenized = self.tokenized and self.tokenized.take(documents, new_doc)
        return replace(
            self,
            spans=self.spans.moved(new_doc, len(chosen)),
            texts=of_chosen(self.texts),
            ids=of_chosen(self.ids),
            repairs=len(tokenized.decoded.repaired) if tokenized else self.repairs,
            tokenized=tokenized,
            source=self.source and Source(*map(of_chosen, self.source)),
        )

    def located(self, error: SpanEvalError, side: str | None = None) -> SpanEvalError:
        """An error about one of these documents, with its side and, where known, its file, line and id."""
        doc, places = error.document, []
        if doc is not None and self.source:
            places.append(self.source.of(doc))
        if doc is not None and self.ids is not None:
            places.append(f"id {self.ids[doc]!r}")
        problem = f"({', '.join(places)}) {error.problem}" if places else error.problem
        return SpanEvalError(problem, error.side or side, doc, error.entity)

    def __len__(self) -> int:
        return self.spans.n_docs

    @overload
    def __getitem__(self, index: int) -> list[Entity]: ...
    @overload
    def __getitem__(self, index: slice) -> "Documents": ...
    def __getitem__(self, index: int | slice) -> "list[Entity] | Documents":
        if isinstance(index, slice):
            return self.take(np.arange(*index.indices(len(self))))
        doc = range(len(self))[index]
        return self.spans.take(slice(*self.spans.doc.searchsorted([doc, doc + 1]))).entities(self.texts)

    def __iter__(self) -> Iterator[list[Entity]]:
        bounds = self.spans.doc.searchsorted(np.arange(len(self) + 1))
        for first in range(0, len(self), ENTITY_BATCH):
            batch = bounds[first : first + ENTITY_BATCH + 1]
            entities = self.spans.take(slice(batch[0], batch[-1])).entities(self.texts)
            yield from (entities[start:stop] for start, stop in pairwise((batch - batch[0]).tolist()))

    def __eq__(self, other: object) -> bool:
        return list(self) == list(other) if isinstance(other, Documents | list) else NotImplemented

    def __repr__(self) -> str:
        return f"Documents({len(self):,} documents, {len(self.spans):,} entities)"
