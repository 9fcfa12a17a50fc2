"""Tables with a row for each span, gathered into a record for each document."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from spaneval.core.entity import first_set
from spaneval.core.exceptions import SpanEvalError, shown
from spaneval.formats.annotators import Record
from spaneval.formats.names import SENTENCE_IDS, Names, as_offsets, folded, found

LINES_KEY = "\0lines"  # no file has such a field
_SAVED_AS_FLOAT = re.compile(r"\d+\.0")


def are_span_rows(sample: Sequence[Record], names: Names) -> bool:
    """Whether each record is a span, and not a document that holds spans."""
    fields = {key: value for _, _, record in sample for key, value in record.items() if value is not None}
    is_nested = any(isinstance(fields[key], list | dict) for key in found([*names["spans"], *names["tags"]], fields))
    return not is_nested and bool(found(names["start"], sample[0][2]) and found(names["end"], sample[0][2]))


def grouped(records: Iterable[Record], names: Names) -> Iterator[Record]:
    """Documents in order of their first rows. A row with no start, end or label stands for one without spans."""
    rows = list(records)
    present = {key for _, _, row in rows for key in row}
    keys = {role: tuple(found(names[role], present)) for role in names}
    text = next((key for key in keys["text"] if _holds_whole_texts(rows, key, keys)), None)
    # In such a table a plain `id` is often the row's own.
    ids = sorted(keys["id"], key=lambda key: folded(key) == "id")
    sentences = found(SENTENCE_IDS, present) if len(names["id"]) > 1 else []
    if sentences and ids and folded(ids[0]) != "id":
        problem = f"the offsets may count within {ids[0]!r} or within {sentences[0]!r}. Name the id with `fields`."
        raise SpanEvalError(f"{rows[0][0]}:{rows[0][1]}: {problem}")
    ids = sentences or ids
    document = next(iter(ids), text)
    if document is None:
        problem = f"none of the columns {list(rows[0][2])} says which document a span is in. Name the id with `fields`."
        raise SpanEvalError(f"{rows[0][0]}:{rows[0][1]}: {problem}")
    if ids and all(_SAVED_AS_FLOAT.fullmatch(str(row.get(document))) for _, _, row in rows):
        rows = [(path, line, row | {document: str(row[document]).removesuffix(".0")}) for path, line, row in rows]
    documents: dict[tuple[str, str], Record] = {}
    for path, line, row in rows:
        name, person = row.get(document), first_set(row, keys["annotator"])
        if name is None:
            raise SpanEvalError(f"{path}:{line}: {document!r} is empty. Every row must say which document it is in.")
        new: dict[str, Any] = {"id": name if ids else None, "text": None, "spans": [], LINES_KEY: []}
        new |= {"annotator": person} if keys["annotator"] else {}
        record = documents.setdefault((str(name), str(person)), (path, line, new))[2]
        if text and row.get(text) is not None:
            if record["text"] not in (None, row[text]):
                raise SpanEvalError(f"{path}:{line}: the document {shown(name)} has another text in an earlier row.")
            record["text"] = row[text]
        if first_set(row, keys["start"] + keys["end"] + keys["label"]) is not None:
            record["spans"].append({key: value for key, value in row.items() if key != text})
            record[LINES_KEY].append(line)
    return iter(documents.values())


def _holds_whole_texts(rows: Sequence[Record], key: str, keys: dict[str, tuple[str, ...]]) -> bool:
    """Whether a column such as `text` holds the documents' texts, and not the spans' own."""
    if key not in keys["quote"] or len(keys["quote"]) > 1:
        return True
    votes = 0
    for _, _, row in rows:
        value: Any = row.get(key)
        start, end = as_offsets([first_set(row, keys["start"]), first_set(row, keys["end"])])
        if isinstance(value, str) and isinstance(start, int | float) and isinstance(end, int | float):
            if start > 0:
                votes += 1 if len(value) > start and len(value) > end - start + 1 else -1
            else:
                votes += len(value) > end + 1
    return votes > 0 or (not keys["id"] and votes == 0)
