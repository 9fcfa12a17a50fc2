"""Documents as a file gives them, and the last steps of reading, which may need another side's texts."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from spaneval.adapters.alignment import partners
from spaneval.adapters.documents import CHARACTERS, Documents, Source
from spaneval.adapters.fields import Fields
from spaneval.adapters.inputs import as_texts, to_documents
from spaneval.core.exceptions import SpanEvalError, shown
from spaneval.formats.options import ReadOptions


@dataclass(frozen=True)
class Draft:
    """Documents whose offsets are not yet converted, or checked against their texts."""

    documents: Documents
    span_lines: Sequence[Sequence[int]] | None = None  # by document, where each span has a line of its own
    mentions: Sequence[Any] | None = None  # by document, where spans are strings that have yet to be placed
    in_own_unit: bool = False  # the format fixes what offsets count, so no option converts them

    @classmethod
    def of_fields(
        cls,
        fields: Fields,
        source: Source,
        options: ReadOptions,
        texts: Sequence[str] | None = None,
        ids: Sequence[str | int] | None = None,
        span_lines: Sequence[Sequence[int]] | None = None,
    ) -> "Draft":
        with located(source, span_lines):
            spans = fields.checked(options.label_names, options.inclusive_end)
        return cls(Documents(spans, texts, ids, source=source), span_lines)

    def __len__(self) -> int:
        return len(self.documents)

    def take(self, chosen: Sequence[int]) -> "Draft":
        if chosen == range(len(self)):
            return self

        def of_chosen(values: Sequence[Any] | None) -> list[Any] | None:
            return None if values is None else [values[doc] for doc in chosen]

        documents = self.documents.take(np.array(chosen, dtype=np.int64))
        return Draft(documents, of_chosen(self.span_lines), of_chosen(self.mentions), self.in_own_unit)

    def finished(self, options: ReadOptions) -> Documents:
        """Checked documents, in code points."""
        unit = CHARACTERS if self.in_own_unit else options.offset_unit or CHARACTERS
        if unit == "tokens":
            raise self._error("there are no tokens for the offsets to count. Set another `offset_unit`.")
        trim = options.trim and self.documents.unit == CHARACTERS
        needs_texts = unit != CHARACTERS or trim or self.mentions is not None
        draft = self if self.documents.texts is not None else self._with_texts(options, needs_texts)
        documents = draft.documents
        with located(documents.source, draft.span_lines):
            if draft.mentions is not None:
                documents = _placed(draft.mentions, documents, options)
            converted = to_documents(documents, offset_unit=unit, trim=trim)
        # Spans that have not moved still stand on their tokens.
        is_unmoved = documents.tokenized and np.array_equal(converted.spans.length, documents.spans.length)
        return replace(converted, tokenized=documents.tokenized) if is_unmoved else converted

    def _with_texts(self, options: ReadOptions, needed: bool) -> "Draft":
        lender = options.texts
        if lender is not None and not isinstance(lender, Documents):
            return replace(self, documents=replace(self.documents, texts=as_texts(lender, self.documents)))
        if not needed:
            return self
        if lender is None or lender.texts is None:
            need = "placing mentions needs" if self.mentions is not None else "`offset_unit` and `trim` need"
            raise self._error(f"{need} the documents' texts. Put them in this file, or in a gold that comes first.")
        partner = partners(lender, self.documents, options.pair_by, options.common_only)
        if partner is None:
            return replace(self, documents=replace(self.documents, texts=lender.texts))
        text_of = dict(zip(partner.tolist(), lender.texts, strict=True))
        shared = self.take(sorted(text_of.keys() - {-1}))
        texts = [text_of[doc] for doc in range(len(self)) if doc in text_of]
        return replace(shared, documents=replace(shared.documents, texts=texts))

    def _error(self, problem: str) -> SpanEvalError:
        source = self.documents.source
        return SpanEvalError(f"{source.of(0)}: {problem}" if source and len(self) else problem)


@contextmanager
def located(source: Source | None, lines: Sequence[Sequence[int]] | None = None, item: str = "span") -> Iterator[None]:
    """Give an error that names a document, and perhaps a span or token of it, their file and line instead."""
    try:
        yield
    except SpanEvalError as error:
        doc, entity = error.document, error.entity
        if source is None or doc is None:
            raise
        if entity is None:
            place = source.of(doc)
        elif lines is None or entity >= len(lines[doc]):
            place = f"{source.of(doc)}: {item} {entity + 1}"
        else:
            place = f"{Source(source.path).of(doc)}:{lines[doc][entity]}"
        raise SpanEvalError(f"{place}: {error.problem}") from None


def checked_ids(ids: list[Any]) -> list[str | int]:
    """Ids as strings and integers. A spreadsheet may have saved 7 as 7.0."""
    if set(map(type, ids)) <= {str, int}:
        return ids
    ids = [int(value) if isinstance(value, float) and value.is_integer() else value for value in ids]
    for doc, value in enumerate(ids):
        if type(value) not in (str, int):
            found = "is missing" if value is None else f"{shown(value)} is not a string or an integer"
            raise SpanEvalError(f"the id {found}. Give every document an id, or none.", None, doc)
    return ids


def _placed(mentions: Sequence[Any], documents: Documents, options: ReadOptions) -> Documents:
    from spaneval.adapters.mentions import from_mentions

    placed = from_mentions(
        mentions,
        documents.texts,
        occurrences=options.occurrences,
        fuzzy=options.fuzzy,
        repair_offsets=options.repair_offsets,
    )
    return replace(placed, ids=documents.ids, source=documents.source, unit=CHARACTERS, unread=documents.unread)
