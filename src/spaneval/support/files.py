"""Replacing a file whole, or not at all."""

import os
import shutil
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from spaneval.core.exceptions import SpanEvalError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[IO[str]]:
    """A UTF-8 file, with line ends left as written, that takes the place of `path` once the block has succeeded."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        if target.exists() and not target.is_file():
            raise SpanEvalError(f"{path} is not a regular file. Name a file to write.")
        # Replacing needs only the folder's permission, so the file's own has to be asked for.
        if target.exists() and not target.stat().st_mode & stat.S_IWUSR:
            raise SpanEvalError(f"{path} is read-only. Make it writable, or name another file.")
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("x", encoding="utf-8", errors="backslashreplace", newline="") as file:
                yield file
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise SpanEvalError(f"cannot write {path}: {error.strerror or error}.") from None
