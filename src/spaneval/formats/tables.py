"""Parquet files and `datasets` data sets, on disk or on the Hub, as records. A row's number stands for its line."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, repeat
from typing import Any

from spaneval.core.exceptions import SpanEvalError, suggestion
from spaneval.formats.annotators import Record
from spaneval.formats.drafts import Draft
from spaneval.formats.names import found
from spaneval.formats.options import ReadOptions
from spaneval.formats.records import read_records

ROWS_AT_ONCE = 8192
SAVED_MARKS = ("state.json", "dataset_dict.json")


def read_parquet(paths: Sequence[str], options: ReadOptions, batch_size: int | None) -> Iterator[Draft]:
    """One file, or the shards of one table. `datasets` leaves the names of class labels in the schema."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    path = paths[0]  # the one that is being read

    def records() -> Iterator[Record]:
        nonlocal path
        for done, path in enumerate(paths):
            with pq.ParquetFile(path) as file:
                for number, record in enumerate(_records(path, file.iter_batches(ROWS_AT_ONCE, use_threads=False))):
                    if not number % ROWS_AT_ONCE:
                        options.progress((done + number / file.metadata.num_rows) / len(paths))
                    yield record

    try:
        metadata = json.loads((pq.read_schema(path).metadata or {}).get(b"huggingface", "{}"))
        class_names = _class_names(metadata.get("info", {}).get("features", {}), options)
        yield from read_records(path, records(), options, batch_size, class_names)
    except (pa.ArrowException, OSError, UnicodeError, json.JSONDecodeError, OverflowError) as error:
        raise SpanEvalError(f"{path}: this is no Parquet file, or it is cut short or damaged ({error}).") from None


def read_dataset(name: str, options: ReadOptions, batch_size: int | None) -> Iterator[Draft]:
    """A folder that `save_to_disk` wrote, or whatever `load_dataset` loads."""
    import datasets

    is_saved = any(os.path.isfile(os.path.join(name, mark)) for mark in SAVED_MARKS)
    try:
        if is_saved:
            dataset = datasets.load_from_disk(name)
        else:
            dataset = datasets.load_dataset(name.removeprefix("hf://datasets/"), options.config, split=options.split)
    except Exception as error:  # `datasets` and the Hub's client share no kind of error
        raise SpanEvalError(f"{name}: cannot load this data set: {error}") from None
    if isinstance(dataset, dict):
        if options.split is None and len(dataset) > 1:
            raise SpanEvalError(f"{name}: this data set has the splits {list(dataset)}. Choose one with `split`.")
        if options.split not in (None, *dataset):
            raise SpanEvalError(f"{name}: there is no `split` {options.split!r}. {suggestion(options.split, dataset)}")
        dataset = dataset[options.split or next(iter(dataset))]
    tables = dataset.with_format("arrow").iter(ROWS_AT_ONCE)
    class_names = _class_names(dataset.features.to_dict(), options)
    return read_records(name, _records(name, tables), options, batch_size, class_names)


def _records(path: str, tables: Iterable[Any]) -> Iterator[Record]:
    return zip(repeat(path), count(1), (row for table in tables for row in table.to_pylist()), strict=False)


def _class_names(features: dict[str, Any], options: ReadOptions) -> dict[str, list[str]]:
    """The names of the `ClassLabel` in each field that has one, from features in their JSON form."""

    def within(feature: Any) -> list[str] | None:
        if isinstance(feature, list):
            return within(feature[0]) if feature else None
        if not isinstance(feature, dict):
            return None
        if feature.get("_type") == "ClassLabel":
            return feature.get("names")
        return next((within(feature[key]) for key in found(["feature", *options.names["label"]], feature)), None)

    # A table with a row for each span has its labels at the top.
    of_fields = {"spans": within(features)} | {name: within(feature) for name, feature in features.items()}
    return {name: names for name, names in of_fields.items() if names}
