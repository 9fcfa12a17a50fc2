"""Outputs with nothing around them: a line or a JSON string for each document, or a .txt file in a folder."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from spaneval.adapters.documents import Source
from spaneval.adapters.raw_documents import RawDocuments, of_outputs
from spaneval.core.exceptions import file_error
from spaneval.formats.base import Format, Input
from spaneval.formats.standoff import id_of_file
from spaneval.formats.text_file import BOM, exact_text


def detect(given: Input) -> bool:
    if not given.options.holds_outputs:
        return False
    opening = "".join("".join(given.first_lines).split())
    return given.suffix == ".txt" or (
        given.suffix.startswith(".json") and opening.startswith(('"', '["', "null", "[null"))
    )


def read(given: Input, batch_size: int | None) -> Iterator[RawDocuments]:
    options = given.options
    options.refuse_unusable(given.path)
    if not options.holds_outputs:
        raise file_error(given.path, None, "say what kind of output this is, with `redacted` or `raw_output`.")
    if given.contents[0]:
        raw = of_outputs(
            [exact_text(path, options.encoding).removeprefix(BOM) for path in given.contents[1]], options.redacted
        )
        ids = [str(id_of_file(given, path)) for path in given.paths]
        yield replace(raw, documents=replace(raw.documents, ids=ids, source=Source(given.paths)))
        return
    lines = [line.rstrip("\r\n") for _, line in given.first_file]
    raw = of_outputs(lines if given.suffix == ".txt" else _strings(given.path, lines), options.redacted)
    yield replace(raw, documents=replace(raw.documents, source=Source(given.path)))


FORMAT = Format(("outputs",), detect, read, turn=0)


def _strings(path: str, lines: list[str]) -> list[Any]:
    with suppress(ValueError):
        if isinstance(whole := json.loads("\n".join(lines)), list):
            return whole
    strings = []
    for number, line in enumerate(lines, 1):
        try:
            strings += [json.loads(line)] if line.strip() else []
        except ValueError:
            raise file_error(path, number, "this is not a JSON string. Check that the file is whole.") from None
    return strings
