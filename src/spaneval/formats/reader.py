"""The front door of the readers."""

import gc
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import fields as fields_of
from typing import Any

from spaneval.adapters.documents import Documents
from spaneval.core.exceptions import SpanEvalError, check_choice, shown
from spaneval.formats.detection import drafts_of
from spaneval.formats.drafts import Draft
from spaneval.formats.options import ReadOptions

BATCH_SIZE = 2000


def read(
    path: str | os.PathLike[str],
    format: str | None = None,
    *,
    encoding: str = "utf-8",
    fields: Mapping[str, str | int | Sequence[str | int]] | None = None,
    annotator: str | int | None = None,
    split: str | None = None,
    config: str | None = None,
    labels: Any = None,
    scheme: str | None = None,
    repair: str = "conlleval",
    offset_unit: str | None = None,
    inclusive_end: bool = False,
    trim: bool = False,
    texts: Any = None,
    pair_by: str | None = None,
    common_only: bool = False,
    occurrences: str = "listed",
    fuzzy: bool = False,
    repair_offsets: bool = False,
) -> Documents:
    """The documents in a file, a folder or a data set on the Hub, with their texts and ids where it has them.

    Args:
        path: A file, a folder, or a data set's name together with its `split`.
        format: In place of the detected one: "columns", "conlleval-gold", "conlleval-pred", "json", "label-studio",
            "label-studio-min", "prodigy", "gliner", "presidio", "doccano", "spacy", "brat", "pubtator", "csv",
            "parquet" or "datasets".
        encoding: That of a text file. It is never guessed.
        fields: The field or column for any of id, text, spans, tokens, tags, start, end, label, quote, score and
            annotator. Columns may be numbers, from 1 or back from -1. Several for tags are layers of nesting, and
            several for the id of a span's row are joined by slashes.
        annotator: Whose annotations to read, where a task has several people's.
        split: The split of a data set.
        config: The configuration of a data set on the Hub.
        labels: The names of integer ids, where the file has no `ClassLabel` of its own.
        scheme: The scheme that `repair` holds tags to, IOB2 unless named.
        repair: What becomes of runs of tags that break the scheme: "conlleval", "discard" or "error".
        offset_unit: What the file's offsets count: "characters", "utf-16", "bytes" or "tokens".
        inclusive_end: Whether an end offset is that of the span's last position.
        trim: Take white space off the edges of spans.
        texts: For a file without texts: a list of them, or the gold documents, which lend theirs where needed.
        pair_by: How those gold documents pair with the file's, as in `evaluate`.
        common_only: Whether documents that the gold lacks are left out when it lends its texts.
        occurrences: For mentions without offsets, as in `from_mentions`.
        fuzzy: The same.
        repair_offsets: The same.
    """
    keywords = {name: value for name, value in locals().items() if name != "path"}
    return read_whole(path, ReadOptions(**keywords))


def read_batches(
    path: str | os.PathLike[str], format: str | None = None, *, batch_size: int = BATCH_SIZE, **options: Any
) -> Iterator[Documents]:
    """Like `read`, but `batch_size` documents at a time, for a `Tally`. Only the last batch may be smaller.

    JSON Lines, column files, Parquet and data sets are read piece by piece; the other formats are read whole first.
    """
    if type(batch_size) is not int or batch_size < 1:
        raise SpanEvalError(f"batch_size={shown(batch_size)} must be a whole number from 1.")
    for name in options:
        check_choice("option", name, (own.name for own in fields_of(ReadOptions) if own.name != "progress"))
    if options.get("texts") is not None:
        raise SpanEvalError("`texts` are for a whole file. Pass each batch's to the tally's update(), or use read().")
    checked = ReadOptions(format, **options)
    return (draft.finished(checked) for draft in read_drafts(path, checked, batch_size))


def read_whole(path: str | os.PathLike[str], options: ReadOptions) -> Documents:
    (draft,) = read_drafts(path, options, None)
    with _reading(path):
        return draft.finished(options)


def read_drafts(path: str | os.PathLike[str], options: ReadOptions, batch_size: int | None) -> Iterator[Draft]:
    """Batches of this size or, for None, one that holds everything."""
    if not isinstance(path, str | os.PathLike):
        raise SpanEvalError(f"{shown(path)} is not a path. Data in memory goes straight to evaluate().")
    with _reading(path):
        drafts = drafts_of(os.path.expanduser(path), options, batch_size)
    while True:
        with _reading(path):
            draft = next(drafts, None)
        if draft is None:
            return
        size = batch_size or len(draft)
        yield from (draft.take(range(len(draft))[first : first + size]) for first in range(0, len(draft), size))


@contextmanager
def _reading(path: str | os.PathLike[str]) -> Iterator[None]:
    # Parsed records hold no cycles, and searching them for some takes as long as parsing them.
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    except OSError as error:
        raise SpanEvalError(f"{error.filename or path}: cannot read this: {error.strerror or error}.") from None
    except RecursionError:
        raise SpanEvalError(f"{path}: the data is nested too deeply to be a file of spans.") from None
    finally:
        if was_collecting:
            gc.enable()
