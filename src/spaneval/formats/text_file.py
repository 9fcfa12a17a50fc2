"""A file as numbered lines of text. It is read once, so that a pipe works too."""

import codecs
import gzip
import io
import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import IO, TypeAlias

from spaneval.core.exceptions import SpanEvalError

Line: TypeAlias = tuple[int, str]
PROGRESS_LINES = 2**14


class TextFile:
    """Lines with their numbers. Each keeps its end (LF, CRLF or CR), and a byte-order mark at the start is dropped."""

    def __init__(self, path: str, lines: Iterator[Line]) -> None:
        self.path, self._lines = path, lines
        self._head: list[Line] = []

    def head(self, n: int) -> list[Line]:
        """The first lines, which iterating gives again."""
        self._head += islice(self._lines, max(n - len(self._head), 0))
        return self._head[:n]

    def __iter__(self) -> Iterator[Line]:
        return chain(self._head, self._lines)

    def error(self, line: int, problem: str) -> SpanEvalError:
        return SpanEvalError(f"{self.path}:{line}: {problem}")


@contextmanager
def open_text(path: str, encoding: str, progress: Callable[[float], None] | None = None) -> Iterator[TextFile]:
    """Open a text file, or a gzipped one. `progress` is told the share that has been read, now and then."""
    with open(path, "rb") as raw:
        size = os.fstat(raw.fileno()).st_size if raw.seekable() else 0
        binary = gzip.GzipFile(fileobj=raw) if path.lower().endswith(".gz") else raw
        with io.TextIOWrapper(binary, encoding, newline="") as text:
            yield TextFile(
                path, _lines(path, text, encoding, lambda: progress and size and progress(raw.tell() / size))
            )


def exact_text(path: Path, encoding: str) -> str:
    """A whole file with its line ends and byte-order mark, which offsets may count."""
    try:
        return path.read_bytes().decode(encoding)
    except UnicodeError as error:
        raise _undecodable(str(path), 0, encoding, error) from None


def _lines(path: str, text: IO[str], encoding: str, report: Callable[[], object]) -> Iterator[Line]:
    number = 0
    try:
        for number, line in enumerate(text, 1):
            if "\0" in line:
                problem = "this is binary data, not text. If it is UTF-16, set `encoding`; unpack an archive first."
                raise SpanEvalError(f"{path}:{number}: {problem}")
            if not number % PROGRESS_LINES:
                report()
            yield number, line if number > 1 else line.removeprefix(codecs.BOM_UTF8.decode())
    except UnicodeError as error:
        raise _undecodable(path, number, encoding, error) from None
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise SpanEvalError(f"{path}:{number + 1}: the gzip data is cut short or damaged ({error}).") from None


def _undecodable(path: str, lines_read: int, encoding: str, error: UnicodeError) -> SpanEvalError:
    before = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
    line = lines_read + before.count(b"\n") + 1
    return SpanEvalError(
        f"{path}:{line}: this is not {encoding} text. If it is text in another encoding, such as utf-16 or cp1252, "
        "set `encoding`."
    )
