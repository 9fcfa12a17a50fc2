"""Files whose records are documents, or spans, be they JSON, CSV, Parquet or a data set.

This package finds the field that holds each document's annotations, and hands it to the reader in `adapters`.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count, islice, repeat
from typing import Any

import numpy as np

from spaneval.adapters.arrow import class_names
from spaneval.adapters.documents import Documents, Source
from spaneval.adapters.export import VERSION_KEY
from spaneval.adapters.inputs import SPANS, read_side
from spaneval.adapters.options import TOKENS, Offsets
from spaneval.adapters.raw_documents import RawDocuments
from spaneval.adapters.tags.column import TagColumn
from spaneval.adapters.tags.reader import join_tokens
from spaneval.adapters.tags.tokenized import Tokenized, TokenOffsets
from spaneval.core.arrays import Ints, bounds_of
from spaneval.core.exceptions import SpanEvalError, file_error, located, short_repr
from spaneval.core.field_names import FIELD_NAMES, FieldNames, found
from spaneval.core.spans import Spans
from spaneval.formats.options import ReadOptions
from spaneval.formats.records import stored
from spaneval.formats.records.annotators import Record, annotations, of_one_annotator
from spaneval.formats.records.layout import RecordLayout, layout_of
from spaneval.formats.records.shapes import SHAPES, Shape, shape_of
from spaneval.formats.records.span_rows import LINES_KEY, are_span_rows, grouped

SAMPLE_RECORDS = 1000
ROWS_AT_ONCE = 8192


def read_records(
    path: str, records: Iterable[Record], options: ReadOptions, batch_size: int | None
) -> Iterator[RawDocuments]:
    """A document for each record, or for each group of rows."""
    sample, records = _sampled(records)
    if not sample:
        raise file_error(path, 1, "the file is empty: it has no documents.")
    shape = SHAPES.get(options.format or "") or shape_of(record for _, _, record in sample)
    by_role = {role: [*shape.names.get(role, ()), *usual] for role, usual in FIELD_NAMES.items()} | options.named
    names = FieldNames(by_role, in_file=True)
    are_rows = are_span_rows(sample, names)
    if are_rows or shape.tasks:  # which have their spans in one place only
        roles = FIELD_NAMES.keys() - {"spans", "tokens", "tags"}
        options.refuse_unusable(path, roles, has_annotators=True, joins_ids=are_rows)
    if are_rows:
        records, options = grouped(records, names, options.named), replace(options, fields={})
        names = FieldNames(by_role | {"id": ["id"], "text": ["text"], "annotator": ["annotator"]}, in_file=True)
    sample, records = _chosen(path, annotations(records, shape, names, options.annotator), names, options)
    with located(file=sample[0][0], line=sample[0][1]):
        stored.check_version_of(sample[0][2])
        layout = layout_of([record for _, _, record in sample], shape, names, options)
    unusable = {"spans", "start", "end", "label"} if layout.holds_tags else {"tags"}
    options.refuse_unusable(path, FIELD_NAMES.keys() - unusable, has_annotators=True)
    reader = _Reader(layout, shape, names, options, sample[0][2])
    yield from map(reader.read, iter(lambda: list(islice(records, batch_size)), []))


def table_records(
    path: str, tables: Iterable[Any], features: Mapping[str, Any], options: ReadOptions
) -> Iterator[Record]:
    """The rows of Arrow tables, with the ids of each `ClassLabel` among `features` replaced by their names."""
    labels = {
        key: dict(enumerate(names)) for key, own in features.items() if (names := class_names(own, options.names))
    }

    def named(value: Any, names: dict[int, str]) -> Any:
        if isinstance(value, dict):
            return value | {key: named(value[key], names) for key in options.names.keys(value)["label"][:1]}
        if isinstance(value, list):
            return [names.get(item, item) if type(item) is int else named(item, names) for item in value]
        return names.get(value, value)

    rows = (row for table in tables for row in table.to_pylist())
    if labels:
        rows = (row | {key: named(row.get(key), names) for key, names in labels.items()} for row in rows)
    return zip(repeat(path), count(1), rows, strict=False)


def _chosen(
    path: str, records: Iterable[Record], names: FieldNames, options: ReadOptions
) -> tuple[list[Record], Iterator[Record]]:
    """The first of one annotator's records, and then all of them."""
    sample, rest = _sampled(records)
    if not sample:
        raise file_error(path, 1, "all its documents are rejected, cancelled or unannotated, so none is left.")
    keys = {key for _, _, record in sample for key in record}
    people, tasks = found(names["annotator"], keys), found([*names["id"], *names["text"]], keys)
    options.refuse_unusable(path, FIELD_NAMES, has_annotators=bool(people))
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
    names: FieldNames
    options: ReadOptions
    first: dict[str, Any]

    def read(self, batch: Sequence[Record]) -> RawDocuments:
        paths, lines, records = zip(*batch, strict=True)
        layout, source = self.layout, Source(paths[0] if paths[0] == paths[-1] else paths, np.array(lines))
        span_lines = _column(records, LINES_KEY) if LINES_KEY in self.first else None
        places = RawDocuments(Documents(Spans.empty(len(records)), source=source), span_lines=span_lines)
        with located(places):
            raw = self._of_tags(records) if layout.holds_tags else self._of_spans(records)
            ids = _checked_ids(_column(records, layout.id)) if layout.id else None
        columns = {**raw.documents.columns, **{key: _column(records, key) for key in layout.other_columns}}
        documents = replace(raw.documents, ids=ids, source=source, unread=layout.unread, columns=columns)
        return replace(raw, documents=documents, span_lines=span_lines)

    def _of_tags(self, records: Sequence[dict[str, Any]]) -> RawDocuments:
        if len(self.options.named.get("tags", ())) > 1:
            raise SpanEvalError("only a column file can have layers of tags. Give one name in `fields`.", None, 0)
        rows = _checked(self._annotations(records), self.layout.annotations[0], list)
        if not set(map(type, chain.from_iterable(rows))) <= {str, int, float}:
            doc, tag = next((d, t) for d, row in enumerate(rows) for t in row if type(t) not in (str, int, float))
            raise SpanEvalError(f"{short_repr(tag)} is not a tag. Tags are strings such as 'B-PER', or ids.", None, doc)
        tags, key = TagColumn.from_rows(rows).named(self.options.label_names), self.layout.tokens
        texts, offsets = join_tokens(_column(records, key), tags.bounds) if key else (None, None)
        with located(item="token"):
            documents = Documents.on_tokens(Tokenized.from_layers([tags], self.options.decoding, offsets), texts)
        return RawDocuments(documents, self.options.fixed_offsets)

    def _of_spans(self, records: Sequence[dict[str, Any]]) -> RawDocuments:
        layout, options, values = self.layout, self.options, self._annotations(records)
        texts = _checked(_column(records, layout.text), layout.text, str) if layout.text else None
        if VERSION_KEY in self.first:
            documents = stored.restored(records, values, texts, self.first, self.names, options)
            return RawDocuments(documents, options.fixed_offsets)
        if self.shape.token_spans or (layout.tokens and options.offset_unit == TOKENS):
            return self._of_token_spans(values, records)
        raw = read_side(values, options, options.offsets, self.names, many=True)
        is_decoded = bool(raw.documents.settings)  # from tags, or from a pipeline's tagged tokens
        if texts is None and layout.tokens and raw.mentions is None and not is_decoded:
            if options.offset_unit is None and len(raw.documents.spans):
                problem = (
                    "the documents have tokens and no text, so their offsets may count either tokens or characters."
                )
                raise SpanEvalError(f"{problem} Set `offset_unit` to 'tokens' or 'characters'.", None, 0)
            texts = self._tokens(records)[0] if options.offset_unit else None
        return raw.with_texts(texts)

    def _of_token_spans(self, values: list[Any], records: Sequence[dict[str, Any]]) -> RawDocuments:
        if not self.layout.tokens:
            raise SpanEvalError("there is no list of tokens for the spans to count. Name it with `fields`.", None, 0)
        offsets = Offsets(inclusive_end=self.shape.token_spans or self.options.inclusive_end)
        spans = read_side(values, self.options, offsets, self.names, kind=SPANS, many=True).documents.spans
        texts, token_offsets, bounds = self._tokens(records)
        tokenized = Tokenized.from_spans(spans.with_columns(quote=None), bounds, token_offsets)
        return RawDocuments(Documents.on_tokens(tokenized, texts), self.options.fixed_offsets)

    def _tokens(self, records: Sequence[dict[str, Any]]) -> tuple[list[str], TokenOffsets, Ints]:
        """The tokens joined into texts, their offsets there, and where each document's tokens begin."""
        tokens = _checked(_column(records, self.layout.tokens or ""), self.layout.tokens, list)
        bounds = bounds_of(list(map(len, tokens)))
        return *join_tokens(tokens, bounds), bounds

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


def _column(records: Sequence[dict[str, Any]], key: str) -> list[Any]:
    return list(map(dict.get, records, repeat(key)))


def _checked(values: list[Any], key: str | None, kind: type) -> list[Any]:
    if set(map(type, values)) != {kind}:
        doc = next(doc for doc, value in enumerate(values) if type(value) is not kind)
        wanted = "a string" if kind is str else "a list"
        state = "missing" if values[doc] is None else f"{short_repr(values[doc])}, not {wanted}"
        raise SpanEvalError(f"this document's {key!r} is {state}. Give every document one.", None, doc)
    return values


def _checked_ids(ids: list[Any]) -> list[str | int]:
    """Ids as strings and integers. A spreadsheet may have saved 7 as 7.0."""
    if set(map(type, ids)) <= {str, int}:
        return ids
    ids = [int(value) if isinstance(value, float) and value.is_integer() else value for value in ids]
    for doc, value in enumerate(ids):
        if type(value) not in (str, int):
            state = "is missing" if value is None else f"{short_repr(value)} is not a string or an integer"
            raise SpanEvalError(f"the id {state}. Give every document an id, or none.", None, doc)
    return ids
