"""The one reader of records, whether they come from JSON, a table or a data set."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, repeat
from typing import Any

import numpy as np

from spaneval.adapters.documents import Documents, Source
from spaneval.adapters.fields import Fields
from spaneval.adapters.labels import label_names
from spaneval.adapters.pipeline import from_tagged_tokens
from spaneval.adapters.tags import from_tags, join_tokens
from spaneval.adapters.tokenized import Tokenized
from spaneval.core.exceptions import SpanEvalError, shown
from spaneval.core.spans import bounds_of
from spaneval.formats import stored
from spaneval.formats.annotators import Record, annotations, of_one_annotator
from spaneval.formats.drafts import Draft, checked_ids, located
from spaneval.formats.names import USUAL, Names, found
from spaneval.formats.options import ReadOptions
from spaneval.formats.record_layout import MENTIONS, TAGGED_TOKENS, TAGS, TOKEN_SPANS, RecordLayout, layout_of
from spaneval.formats.shapes import SHAPES, VERSION_KEY, Shape, shape_of
from spaneval.formats.span_fields import as_mentions, span_fields
from spaneval.formats.span_rows import LINES_KEY, are_span_rows, grouped

SAMPLE_RECORDS = 1000


def read_records(
    path: str,
    records: Iterable[Record],
    options: ReadOptions,
    batch_size: int | None,
    class_names: Mapping[str, Sequence[str]] | None = None,
) -> Iterator[Draft]:
    """A document for each record. `class_names` gives the names of the integer ids in a field."""
    sample, records = _sampled(records)
    if not sample:
        raise SpanEvalError(f"{path}:1: the file is empty: it has no documents.")
    stored.check_version(*sample[0])
    shape = SHAPES.get(options.format or "") or shape_of(record for _, _, record in sample)
    names: Names = {role: [*shape.names.get(role, ()), *usual] for role, usual in USUAL.items()} | options.named
    are_rows = are_span_rows(sample, names)
    if are_rows or shape.tasks:  # which have their spans in one place only
        roles = USUAL.keys() - {"spans", "tokens", "tags"}
        options.refuse_unusable(path, roles, has_annotators=True, joins_ids=are_rows)
    if are_rows:
        records, options = grouped(records, names, options.named), replace(options, fields={})
        names = {**names, "id": ["id"], "text": ["text"], "annotator": ["annotator"]}
    sample, records = _chosen(path, annotations(records, shape, names, options.annotator), names, options)
    try:
        layout = layout_of([record for _, _, record in sample], shape, names, options)
    except SpanEvalError as error:
        raise SpanEvalError(f"{sample[0][0]}:{sample[0][1]}: {error}") from None
    unusable = {"spans", "start", "end", "label"} if layout.kind == TAGS else {"tags"}
    options.refuse_unusable(path, USUAL.keys() - unusable, has_annotators=True)
    own_names = (class_names or {}).get(layout.annotations[0])
    reader = _Reader(layout, shape, names, options, label_names(own_names) or options.label_names, sample[0][2])
    yield from map(reader.draft, iter(lambda: list(islice(records, batch_size)), []))


def _chosen(
    path: str, records: Iterable[Record], names: Names, options: ReadOptions
) -> tuple[list[Record], Iterator[Record]]:
    """The first of one annotator's records, and then all of them."""
    sample, rest = _sampled(records)
    if not sample:
        raise SpanEvalError(f"{path}:1: all its documents are rejected, cancelled or unannotated, so none is left.")
    keys = {key for _, _, record in sample for key in record}
    people, tasks = found(names["annotator"], keys), found([*names["id"], *names["text"]], keys)
    options.refuse_unusable(path, USUAL, has_annotators=bool(people))
    return _sampled(of_one_annotator(rest, options.annotator, people, tasks)) if people else (sample, rest)


def _sampled(records: Iterable[Record]) -> tuple[list[Record], Iterator[Record]]:
    """The first records, and then all of them."""
    rest = iter(records)
    sample = list(islice(rest, SAMPLE_RECORDS))
    return sample, chain(sample, rest)


@dataclass(frozen=True)
class _Reader:
    """What the first records of a file have settled for all its batches."""

    layout: RecordLayout
    shape: Shape
    names: Names
    options: ReadOptions
    labels: dict[int, str]
    first: dict[str, Any]

    def draft(self, batch: Sequence[Record]) -> Draft:
        paths, lines, records = zip(*batch, strict=True)
        source = Source(paths[0] if paths[0] == paths[-1] else paths, np.array(lines))
        span_lines = _column(records, LINES_KEY) if LINES_KEY in self.first else None
        with located(source, span_lines, "token" if self.layout.kind == TAGS else "span"):
            draft = self._content(records)
            ids = self._ids(records)
        documents = replace(draft.documents, ids=ids, source=source, unread=self.layout.unread)
        return replace(draft, documents=documents, span_lines=span_lines)

    def _content(self, records: Sequence[dict[str, Any]]) -> Draft:
        kind, options, values = self.layout.kind, self.options, self._annotations(records)
        tokens = _column(records, self.layout.tokens) if self.layout.tokens else None
        if kind == TAGS:
            return Draft(self._from_tags(records, tokens), in_own_unit=True)
        texts = _checked(records, self.layout.text, str) if self.layout.text else None
        if kind == MENTIONS:
            nothing = Fields([0] * len(records), [], [], []).checked({})
            mentions = [as_mentions(listed, self.names) for listed in values]
            return Draft(Documents(nothing, texts), mentions=mentions, in_own_unit=True)
        if kind == TAGGED_TOKENS:
            tagged = from_tagged_tokens(_checked(records, self.layout.annotations[0], list), options.decoding)
            return Draft(replace(tagged, texts=texts), in_own_unit=True)
        is_stored = VERSION_KEY in self.first
        inclusive_end = self.shape.token_spans or (options.inclusive_end and not is_stored)
        spans = span_fields(values, self.names, self.labels).checked({}, inclusive_end)
        if is_stored:
            return Draft(stored.restored(Documents(spans, texts), records, self.first), in_own_unit=True)
        if tokens is None or (texts is not None and kind != TOKEN_SPANS):
            return Draft(Documents(spans, texts))
        tokens = _checked(records, self.layout.tokens, list)
        bounds = bounds_of(list(map(len, tokens)))
        texts, offsets = join_tokens(tokens, bounds)
        if kind != TOKEN_SPANS:
            return Draft(Documents(spans, texts))
        tokenized = Tokenized.from_spans(replace(spans, quote=None), bounds, offsets)
        return Draft(Documents.on_tokens(tokenized, texts), in_own_unit=True)

    def _from_tags(self, records: Sequence[dict[str, Any]], tokens: list[Any] | None) -> Documents:
        if len(self.options.named.get("tags", ())) > 1:
            raise SpanEvalError("only a column file can have layers of tags. Give one name in `fields`.", None, 0)
        tags = _checked(records, self.layout.annotations[0], list)
        if not set(map(type, chain.from_iterable(tags))) <= {str, int, float}:
            doc, tag = next((d, t) for d, row in enumerate(tags) for t in row if type(t) not in (str, int, float))
            raise SpanEvalError(f"{shown(tag)} is not a tag. Tags are strings such as 'B-PER', or ids.", None, doc)
        return from_tags(
            tags, labels=self.labels or None, scheme=self.options.scheme, repair=self.options.repair, tokens=tokens
        )

    def _annotations(self, records: Sequence[dict[str, Any]]) -> list[Any]:
        first, *others = self.layout.annotations
        values = _column(records, first)
        for key in others:
            values = [value or record.get(key, value) for value, record in zip(values, records, strict=True)]
        if None in values:
            if not self.shape.omits_empty:
                problem = f"this document's {first!r} is missing or null. Give [] where there is nothing."
                raise SpanEvalError(problem, None, values.index(None))
            values = [[] if value is None else value for value in values]
        return values

    def _ids(self, records: Sequence[dict[str, Any]]) -> list[str | int] | None:
        return checked_ids(_column(records, self.layout.id)) if self.layout.id else None


def _column(records: Sequence[dict[str, Any]], key: str) -> list[Any]:
    return list(map(dict.get, records, repeat(key)))


def _checked(records: Sequence[dict[str, Any]], key: str | None, kind: type) -> list[Any]:
    values = _column(records, key or "")
    if set(map(type, values)) != {kind}:
        doc = next(doc for doc, value in enumerate(values) if type(value) is not kind)
        wanted = "a string" if kind is str else "a list"
        state = "missing" if values[doc] is None else f"{shown(values[doc])}, not {wanted}"
        raise SpanEvalError(f"this document's {key!r} is {state}. Give every document one.", None, doc)
    return values
