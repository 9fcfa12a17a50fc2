"""The list of formats, and choosing the one that reads an input."""

import os
import pkgutil
from collections.abc import Iterator
from importlib import import_module
from typing import Any

from spaneval import formats
from spaneval.adapters.raw_documents import RawDocuments
from spaneval.core.exceptions import SpanEvalError, check_choice, short_repr
from spaneval.formats import data_sets, json_file
from spaneval.formats.base import Format, Input
from spaneval.formats.options import ReadOptions
from spaneval.formats.records.shapes import SHAPES

_NOT_FORMATS = ("registry", "writer", "writing")
_MODULES = [
    import_module(f"spaneval.formats.{own.name}")
    for own in pkgutil.iter_modules(formats.__path__)
    if own.name not in _NOT_FORMATS
]
# Every module of this package that has a FORMAT. Each is asked in turn whether it recognises an input.
FORMATS: list[Format] = sorted(
    (module.FORMAT for module in _MODULES if hasattr(module, "FORMAT")), key=lambda own: own.turn
)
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
