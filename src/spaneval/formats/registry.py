"""The list of formats, and choosing the one that reads an input."""

import os
from collections.abc import Iterator
from typing import Any

from spaneval.adapters.raw_documents import RawDocuments
from spaneval.core.exceptions import SpanEvalError, check_choice, short_repr
from spaneval.formats import brat, columns, data_sets, delimited, json_file, parquet, pubtator
from spaneval.formats.base import Format, Input
from spaneval.formats.options import ReadOptions
from spaneval.formats.records.shapes import SHAPES

# Each is asked in turn whether it recognises an input. Column files come last, since they have no mark of their own.
FORMATS = [module.FORMAT for module in (data_sets, brat, parquet, json_file, pubtator, delimited, columns)]
FORMAT_NAMES = (*(name for format in reversed(FORMATS) for name in format.names), *SHAPES)
SUFFIXES = {suffix for format in FORMATS for suffix in format.suffixes}


def read_raw(source: Any, options: ReadOptions, batch_size: int | None) -> Iterator[RawDocuments]:
    """The documents of a path or a data set: in batches where its format can be read piece by piece, or else as one."""
    if isinstance(source, str | os.PathLike):
        given = Input(os.path.expanduser(source), options, SUFFIXES)
    elif data_sets.is_data_set(source):
        given = Input(type(source).__name__, options, SUFFIXES, source)
    else:
        raise SpanEvalError(f"{short_repr(source)} is no path or data set. Lists in memory go straight to evaluate().")
    return _format_of(given).read(given, batch_size)


def _format_of(given: Input) -> Format:
    name = given.options.format
    if name is None:
        return next(format for format in FORMATS if format.detect(given))
    if name in SHAPES:
        return next((format for format in FORMATS if format.holds_records and format.detect(given)), json_file.FORMAT)
    chosen = [format for format in FORMATS if name in (*format.names, *format.aliases)]
    if not chosen:
        check_choice("format", name, FORMAT_NAMES)
    return chosen[0]
