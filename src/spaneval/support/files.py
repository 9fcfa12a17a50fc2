"""Replacing a file or a folder whole, or not at all, and only where it is of the kind that is written."""

import os
import re
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TypeAlias

from spaneval.core.exceptions import SpanEvalError

AnyPath: TypeAlias = str | os.PathLike[str]
HEAD_SIZE = 2**16  # bytes that are enough to tell what a file is


@contextmanager
def replacing(path: AnyPath) -> Iterator[IO[str]]:
    """A UTF-8 file, with line ends left as written, that takes the place of `path` once the block has succeeded."""
    with drafting(path) as draft, open_text(draft) as file:
        yield file


def open_text(path: Path) -> IO[str]:
    """A new UTF-8 file, with line ends left as written."""
    return path.open("x", encoding="utf-8", errors="backslashreplace", newline="")


@contextmanager
def drafting(path: AnyPath, *, is_folder: bool = False) -> Iterator[Path]:
    """Where to make a file or a folder, which takes the place of `path` once the block has succeeded."""
    with _writing(path):
        check_writable(path, is_folder=is_folder)
        target = Path(os.path.realpath(path))
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(".tmp", ".", target.parent) as scratch:
            draft = Path(scratch, target.name)
            yield draft
            if target.exists():
                shutil.copymode(target, draft)
            if is_folder and target.exists():
                _swap(draft, target)
            else:
                draft.replace(target)


def check_writable(path: AnyPath, *, is_folder: bool = False) -> None:
    if not os.path.exists(path):
        return
    if not (os.path.isdir(path) if is_folder else os.path.isfile(path)):
        kind = "folder" if is_folder else "regular file"
        raise SpanEvalError(f"{path} is not a {kind}. Name a {kind.split()[-1]} to write.")
    # Replacing needs only the permission of the folder above, so its own has to be asked for.
    if not os.stat(path).st_mode & stat.S_IWUSR:
        raise SpanEvalError(f"{path} is read-only. Make it writable, or name another file.")
    if is_folder and os.path.samefile(path, os.curdir):
        raise SpanEvalError(f"{path} is the current folder, which cannot be replaced. Name a new folder in it.")


def check_kind(path: AnyPath, kind: str, start: bytes) -> None:
    """Refuse to replace a file unless it is empty or begins with the pattern `start`, as a file of this kind does."""
    with _writing(path):
        check_writable(path)
        if os.path.exists(path):
            with open(path, "rb") as file:
                head = file.read(HEAD_SIZE)
            if head and not re.match(start, head):
                raise other_kind(path, kind)


def other_kind(path: AnyPath, kind: str) -> SpanEvalError:
    return SpanEvalError(f"{path} exists, and is not {kind}. Choose another name, or delete it first.")


def _swap(draft: Path, target: Path) -> None:
    """A folder that has files cannot be replaced in one step, so it moves aside first."""
    old = draft.with_name("old" if draft.name != "old" else "older")
    try:
        target.rename(old)
        draft.rename(target)
    finally:
        if not target.exists():
            old.rename(target)


@contextmanager
def _writing(path: AnyPath) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SpanEvalError(f"cannot write {path}: {error.strerror or error}.") from None
