"""Telling a path's format, and handing it to that format's reader."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

from spaneval.core.exceptions import SpanEvalError
from spaneval.formats.brat import read_brat
from spaneval.formats.columns import read_columns
from spaneval.formats.delimited import header_of, table_records
from spaneval.formats.drafts import Draft
from spaneval.formats.folders import DATA_SUFFIXES, FORMAT_OF_SUFFIX, files_in, names_a_split, suffix_of
from spaneval.formats.json_file import json_records
from spaneval.formats.options import COLUMN_FORMATS, ReadOptions
from spaneval.formats.pubtator import PASSAGE_LINE, read_pubtator
from spaneval.formats.records import read_records
from spaneval.formats.tables import SAVED_MARKS, read_dataset, read_parquet
from spaneval.formats.text_file import TextFile, open_text

# A bracket alone may be a column file's first token, so JSON is told by what follows it.
_JSON_START = re.compile(
    r"""\s*+[\[{]\s*+( [\[{]\s*+["\[{\d\]] | ("[^"\n]*"|\d+)\s*+[:,\]] | [\]}]\s*$ )""", re.X | re.M
)
_HUB_NAME = re.compile(r"hf://datasets/.+|\w[\w-]*(/[\w.-]+)?")


def drafts_of(path: str, options: ReadOptions, batch_size: int | None) -> Iterator[Draft]:
    """The documents at a path, in batches if its format can be read piece by piece, and else as one."""
    location = Path(path)
    if _is_dataset(path, options):
        return read_dataset(path, options, batch_size)
    if not path or not os.path.exists(path):
        cure = " For a data set on the Hub, give its `split`." if _is_hub_name(path) else ""
        raise SpanEvalError(f"{path or repr(path)}: there is no such file or folder.{cure}")
    folder, files = files_in(location, options) if location.is_dir() else (None, [location])
    if options.format == "brat" or (options.format is None and suffix_of(files[0]) == ".ann"):
        return iter([read_brat(files, folder, options)])
    paths = list(map(str, files)) if folder else [path]
    if options.format == "parquet" or (options.format is None and _is_parquet(files[0])):
        return read_parquet(paths, options, batch_size)
    return _read_text(paths, options, None if folder else batch_size)


def _read_text(paths: Sequence[str], options: ReadOptions, batch_size: int | None) -> Iterator[Draft]:
    def opened() -> Iterator[TextFile]:
        for done, path in enumerate(paths):
            options.progress(done / len(paths))
            with open_text(path, options.encoding, options.progress if len(paths) == 1 else None) as file:
                yield file

    others = opened()
    first = next(others)
    files, format = chain([first], others), options.format or _format_of(first, options)
    if format in COLUMN_FORMATS:
        yield from read_columns(files, options, batch_size)
    elif format == "pubtator":
        yield read_pubtator(files, options)
    else:
        is_table = format == "csv" or (format != "json" and _format_of(first, options) == "csv")
        records = (table_records(file, options.names) if is_table else json_records(file) for file in files)
        yield from read_records(first.path, chain.from_iterable(records), options, batch_size)


def _format_of(file: TextFile, options: ReadOptions) -> str:
    head = [line[:10_000] for _, line in file.head(20)]
    if _JSON_START.match("".join(head)):
        return "json"
    if any(map(PASSAGE_LINE.match, head)):
        return "pubtator"
    return FORMAT_OF_SUFFIX.get(suffix_of(Path(file.path))) or ("csv" if header_of(file, options.names) else "columns")


def _is_parquet(file: Path) -> bool:
    if suffix_of(file) == ".parquet" or not file.is_file():  # looking into a pipe would use it up
        return suffix_of(file) == ".parquet"
    with file.open("rb") as binary:
        return binary.read(5) == b"PAR1\x15"


def _is_dataset(path: str, options: ReadOptions) -> bool:
    if options.format not in (None, "datasets"):
        return False
    if os.path.isdir(path):
        is_saved = any(os.path.isfile(os.path.join(path, mark)) for mark in SAVED_MARKS)
        is_repository = options.split is not None and any(
            names_a_split(file.relative_to(path).as_posix(), options.split)
            for file in Path(path).rglob("*")
            if suffix_of(file) in (".json", ".jsonl", ".parquet", ".csv")
        )
        return is_saved or is_repository or options.format is not None
    # The Hub is asked only on purpose, so that a mistyped path fails at once.
    is_asked = options.split is not None or options.format is not None or path.startswith("hf://")
    return is_asked and _is_hub_name(path) and not os.path.exists(path)


def _is_hub_name(path: str) -> bool:
    return bool(_HUB_NAME.fullmatch(path)) and suffix_of(Path(path)) not in {*DATA_SUFFIXES, ".txt", ".ann"}
