"""Writing our plain JSON Lines."""

import json
import os
from typing import Any

from spaneval.adapters.documents import Documents
from spaneval.adapters.inputs import to_documents
from spaneval.core.entity import Entity
from spaneval.core.exceptions import SpanEvalError, file_error
from spaneval.formats.records.stored import details
from spaneval.support.files import replacing

_encode = json.JSONEncoder(ensure_ascii=False).encode


def write(documents: Any, path: str | os.PathLike[str]) -> None:
    """Save documents, in any form that `to_documents` takes, as JSON Lines that `read` gives back whole.

    A line holds a document's `id` and `text`, where known, and its `spans`. The file is replaced whole or not at all.
    """
    if isinstance(documents, str | os.PathLike):
        raise SpanEvalError("write() takes the documents first, and then the path.")
    if os.fspath(path).lower().endswith((".gz", ".parquet", ".csv", ".tsv", ".ann", ".conll", ".pubtator")):
        raise file_error(path, None, "write() saves plain JSON Lines only. Name a .jsonl file.")
    held = documents if isinstance(documents, Documents) else to_documents(documents)
    if not len(held):
        raise file_error(path, None, "there are no documents to write, and an empty file could not be read back.")
    # A column of a data set has one type.
    ids = held.ids if held.ids is None or len(set(map(type, held.ids))) == 1 else list(map(str, held.ids))
    with replacing(path) as file:
        for doc, (entities, further) in enumerate(zip(held, details(held), strict=True)):
            known = {name: values[doc] for name, values in (("id", ids), ("text", held.texts)) if values is not None}
            file.write(_encode(known | {"spans": list(map(_span, entities))} | further) + "\n")


def _span(entity: Entity) -> dict[str, Any]:
    optional = {
        "text": entity.original_text,
        "score": entity.score,
        "replacement_text": entity.replacement_text,
        "placed": False if entity.start is None else None,
    }
    span = {"start": entity.start, "end": entity.end, "label": entity.entity_type}
    return span | {name: value for name, value in optional.items() if value is not None}
