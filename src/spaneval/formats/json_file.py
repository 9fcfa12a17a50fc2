"""JSON and JSON Lines files as records, each with the line on which it begins."""

import json
import re
from collections.abc import Iterator
from typing import Any

from spaneval.core.exceptions import SpanEvalError, shown
from spaneval.formats.annotators import Record
from spaneval.formats.names import USUAL, found
from spaneval.formats.text_file import TextFile

_SPACE = re.compile(r"\s*")
_decode = json.JSONDecoder().raw_decode


def json_records(file: TextFile) -> Iterator[Record]:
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
    position = _skip(text, position + in_array)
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
    if isinstance(value, dict) and not found((*USUAL["text"], *USUAL["tokens"], *USUAL["id"]), value):
        lists = [items for items in value.values() if isinstance(items, list) and items and _is_document(items[0])]
        if len(lists) == 1:
            return lists[0]
    return [value]


def _is_document(value: Any) -> bool:
    if not isinstance(value, dict):
        return _is_pair(value)
    return any(isinstance(value[key], list) for key in found((*USUAL["spans"], *USUAL["tags"]), value)) and not found(
        USUAL["start"], value
    )


def _is_pair(value: Any) -> bool:
    return isinstance(value, list) and [type(item) for item in value] == [str, dict]


def _as_record(value: Any, file: TextFile, line: int) -> dict[str, Any]:
    if _is_pair(value):
        return {**value[1], "text": value[0]}
    if not isinstance(value, list):
        raise file.error(
            line, f'{shown(value)} is not a document. Give an object such as {{"text": ..., "spans": []}}.'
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
