"""Writing our plain JSON Lines."""

import os
from typing import Any

from spaneval.adapters.documents import Documents
from spaneval.adapters.export import as_json, records_of
from spaneval.adapters.inputs import to_documents
from spaneval.core.exceptions import SpanEvalError, file_error
from spaneval.support.files import replacing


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
    with replacing(path) as file:
        file.writelines(as_json(record) + "\n" for record in records_of(held))
