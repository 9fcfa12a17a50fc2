"""Records that hold what a system returned for each document: a model's raw output, or a redacted text."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from spaneval.adapters.markup import style_of
from spaneval.adapters.output.messages import is_output
from spaneval.adapters.raw_documents import RawDocuments, of_outputs
from spaneval.core.exceptions import file_error, located, private
from spaneval.core.field_names import found
from spaneval.formats.options import OUTPUT_FIELDS, ReadOptions
from spaneval.formats.records.annotators import Record
from spaneval.formats.records.batches import Batch
from spaneval.formats.records.expressions import with_expressions
from spaneval.formats.records.shapes import examples_of


def output_field(sample: Sequence[Record], options: ReadOptions) -> str | None:
    """The field to read as output. Unasked, that is only where the records have nothing else that could be read."""
    if not sample:
        return None
    sample = list(with_expressions(sample, options.named))
    examples, names = examples_of([fields for _, _, fields in sample]), options.names
    if options.holds_outputs:
        if keys := found(names["output"], examples):
            return keys[0]
        problem = f"none of the fields {private(list(examples)[:12])} is named like an output."
        raise file_error(sample[0][0], sample[0][1], f"{problem} Name it with `fields` (spans=NAME).")
    keys = [
        key
        for key in found(options.named.get("spans", OUTPUT_FIELDS), examples)
        if is_output(_whole(key, examples[key]))
    ]
    if not keys or options.format or options.named.keys() - {"spans", "id", "text"}:
        return None
    if "spans" in options.named:  # gold with inline markup is its own text, and must be free of faults
        strings = [own for _, _, fields in sample if isinstance(own := fields.get(keys[0]), str)]
        return None if style_of(own for own in strings if not own.startswith(("[{", "[[", "{"))) else keys[0]
    others = {key: own for key, own in examples.items() if key not in keys}
    roles = [*names["start"], *names["tags"], *names["spans"], *names["tokens"]]
    return None if found(roles, others) or any(isinstance(own, list) for own in others.values()) else keys[0]


def read_outputs(records: Iterator[Record], key: str, options: ReadOptions, size: int | None) -> Iterator[RawDocuments]:
    records = iter(with_expressions(records, options.named))
    while rows := list(islice(records, size)):
        batch, present = Batch(rows, omits_empty=False), set(rows[0][2]) - {key}
        # In a batch's results, `id` is the service's own and `custom_id` the user's.
        id_names = options.named.get("id") or ["custom_id", *options.names["id"]]
        ids, texts = found(id_names, present), found(options.names["text"], present)
        raw = of_outputs([_whole(key, own) for own in batch.column(key)], options.redacted)
        raw.documents = replace(raw.documents, source=batch.source, notes={"fields": f"output={key}"})
        texts = [own for own in texts if not isinstance(rows[0][2][own], dict)]  # a response's `text` holds settings
        with located(raw):
            raw.documents.ids = batch.ids(ids[0]) if ids else None
            raw.documents.texts = batch.texts(texts[0]) if texts else None
        plain = (own for own in present - {*ids[:1], *texts[:1]} if isinstance(rows[0][2][own], str | int | float))
        raw.documents.columns = {own: batch.column(own) for own in sorted(plain)}
        yield raw


def _whole(key: str, value: Any) -> Any:
    """Where the record is itself a response, its list of answers is told by the key."""
    return {key: value} if key in ("choices", "candidates") else value
