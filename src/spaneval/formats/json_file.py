"""JSON and JSON Lines files as records, each with the line on which it begins."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

from spaneval.adapters.raw_documents import RawDocuments
from spaneval.core.exceptions import SpanEvalError, short_repr
from spaneval.core.field_names import FIELD_NAMES, found
from spaneval.formats.base import Format, Input
from spaneval.formats.records import read_records
from spaneval.formats.records.annotators import Record
from spaneval.formats.text_file import TextFile

SUFFIXES = (".json", ".jsonl", ".ndjson")
# A bracket alone may be a column file's first token, so JSON is told by what follows it.
_START = re.compile(r"""\s*+[\[{]\s*+( [\[{]\s*+["\[{\d\]] | ("[^"\n]*"|\d+)\s*+[:,\]] | [\]}]\s*$ )""", re.X | re.M)
_SPACE = re.compile(r"\s*")
_decode = json.JSONDecoder().raw_decode


def detect(given: Input) -> bool:
    return given.suffix in SUFFIXES or bool(_START.match("".join(given.first_lines)))


def read(given: Input, batch_size: int | None) -> Iterator[RawDocuments]:
    records = chain.from_iterable(map(_records, given.text_files()))
    return read_records(given.first_file.path, records, given.options, batch_size)


FORMAT = Format(("json",), detect, read, SUFFIXES, aliases=("jsonl",), holds_records=True, turn=4)


def _records(file: TextFile) -> Iterator[Record]:
    """The lines of a JSON Lines file, the items of an array, or objects that follow one another."""
    filled = [line for _, line in file.head(200) if line.strip()]
    is_lines = len(filled) > 1 and _is_json(filled[0])
    for line, value in _lines(file) if is_lines else _values(file):
        yield file.path, line, value if type(value) is dict else _as_record(value, file, line)


def _is_json(line: str) -> bool:
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return False
    return True


def _lines(file: TextFile) -> Iterator[tuple[int, Any]]:
    for number, line in file:
        if text := line.strip():
            try:
                value, end = _decode(text)
                if end < len(text):
                    raise json.JSONDecodeError("Extra data", text, end)
            except (ValueError, RecursionError) as error:
                raise _invalid(file, number, error) from None
            yield number, value


def _values(file: TextFile) -> Iterator[tuple[int, Any]]:
    text = "\n".join(line.rstrip("\r\n") for _, line in file)
    position, line, counted = _skip(text, 0), 1, 0
    # An array is read item by item, to know each one's line. One that opens with a string is spaCy's pair.
    in_array = text.startswith("[", position) and not text.startswith('"', _skip(text, position + 1))
    if in_array:
        position = _skip(text, position + 1)
    try:
        while not (text.startswith("]", position) if in_array else position == len(text)):
            line, counted = line + text.count("\n", counted, position), position
            value, position = _decode(text, position)
            yield from ((line, item) for item in ([value] if in_array else _unwrapped(value)))
            position = _skip(text, position)
            if in_array and not text.startswith("]", position):
                if not text.startswith(",", position):
                    raise json.JSONDecodeError("Expecting ',' or ']'", text, position)
                position = _skip(text, position + 1)
        if in_array and _skip(text, position + 1) < len(text):
            raise json.JSONDecodeError("Extra data", text, _skip(text, position + 1))
    except (ValueError, RecursionError) as error:
        raise _invalid(file, getattr(error, "lineno", line), error) from None


def _skip(text: str, position: int) -> int:
    return _SPACE.match(text, position).end()  # type: ignore[union-attr]


def _unwrapped(value: Any) -> list[Any]:
    """The documents in an object such as {"documents": [...]}, or else the value itself."""
    if isinstance(value, dict) and not found((*FIELD_NAMES["text"], *FIELD_NAMES["tokens"], *FIELD_NAMES["id"]), value):
        lists = [items for items in value.values() if isinstance(items, list) and items and _is_document(items[0])]
        if len(lists) == 1:
            return lists[0]
    return [value]


def _is_document(value: Any) -> bool:
    if not isinstance(value, dict):
        return _is_pair(value)
    return any(
        isinstance(value[key], list) for key in found((*FIELD_NAMES["spans"], *FIELD_NAMES["tags"]), value)
    ) and not found(FIELD_NAMES["start"], value)


def _is_pair(value: Any) -> bool:
    return isinstance(value, list) and [type(item) for item in value] == [str, dict]


def _as_record(value: Any, file: TextFile, line: int) -> dict[str, Any]:
    if _is_pair(value):
        return {**value[1], "text": value[0]}
    if not isinstance(value, list):
        raise file.error(
            line, f'{short_repr(value)} is not a document. Give an object such as {{"text": ..., "spans": []}}.'
        )
    # A bare list is one document's spans or tags. An empty one could be either.
    if not value:
        return {"spans": [], "tags": []}
    return {"spans" if isinstance(value[0], dict | list) else "tags": value}


def _invalid(file: TextFile, line: int, error: Exception) -> SpanEvalError:
    if isinstance(error, RecursionError):
        return file.error(line, "the JSON is nested too deeply to be a file of spans.")
    cause = (
        f"{error.msg.removesuffix(' at')}, at column {error.colno}"
        if isinstance(error, json.JSONDecodeError)
        else "a huge number"
    )
    return file.error(line, f"this is not valid JSON ({cause}). Check that the file is whole.")
