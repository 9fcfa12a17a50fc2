"""A file as numbered lines of text. It is read once, so that a pipe works too."""

import gzip
import io
import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain, count, islice
from pathlib import Path
from typing import IO, TypeAlias

from spaneval.core.exceptions import SpanEvalError, file_error

Line: TypeAlias = tuple[int, str]
Block: TypeAlias = tuple[int, list[str]]  # the number of its first line, and its lines
BLOCK_LINES = 2**11
BOM = "\ufeff"


class TextFile:
    """Lines with their numbers. Each keeps its end (LF, CRLF or CR), and a byte-order mark at the start is dropped."""

    def __init__(self, path: str, blocks: Iterator[Block]) -> None:
        self.path, self._blocks = path, blocks
        self._head: list[str] = []

    def head(self, n: int) -> list[Line]:
        """The first lines, which reading gives again."""
        while len(self._head) < n and (block := next(self._blocks, None)):
            self._head += block[1]
        return list(enumerate(self._head[:n], 1))

    def blocks(self) -> Iterator[Block]:
        return chain([(1, self._head)], self._blocks)

    def __iter__(self) -> Iterator[Line]:
        return chain.from_iterable(enumerate(lines, first) for first, lines in self.blocks())

    def error(self, line: int, problem: str) -> SpanEvalError:
        return file_error(self.path, line, problem)


@contextmanager
def open_text(path: str, encoding: str, progress: Callable[[float], None] | None = None) -> Iterator[TextFile]:
    """Open a text file, or a gzipped one. `progress` is told the share that has been read, now and then."""
    with open(path, "rb") as raw:
        size = os.fstat(raw.fileno()).st_size if raw.seekable() else 0
        binary = gzip.GzipFile(fileobj=raw) if path.lower().endswith(".gz") else raw

        def report() -> None:
            if progress and size:
                progress(raw.tell() / size)

        with io.TextIOWrapper(binary, encoding, newline="") as text:
            yield TextFile(path, _blocks(path, text, encoding, report))


def exact_text(path: Path, encoding: str) -> str:
    """A whole file with its line ends and byte-order mark, which offsets may count."""
    try:
        return path.read_bytes().decode(encoding)
    except UnicodeError as error:
        raise _undecodable(str(path), 0, encoding, error) from None


def _blocks(path: str, text: IO[str], encoding: str, report: Callable[[], None]) -> Iterator[Block]:
    for first in count(1, BLOCK_LINES):
        lines: list[str] = []
        try:
            lines.extend(islice(text, BLOCK_LINES))  # which keeps the lines before a fault, to count them
        except UnicodeError as error:
            raise _undecodable(path, first - 1 + len(lines), encoding, error) from None
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            problem = f"the gzip data is cut short or damaged ({error})."
            raise file_error(path, first + len(lines), problem) from None
        if not lines:
            return
        if "\0" in "".join(lines):
            number = next(number for number, line in enumerate(lines, first) if "\0" in line)
            problem = "this is binary data, not text. If it is UTF-16, set `encoding`; unpack an archive first."
            raise file_error(path, number, problem)
        if first == 1:
            lines[0] = lines[0].removeprefix(BOM) or "\n"
        report()
        yield first, lines


def _undecodable(path: str, lines_read: int, encoding: str, error: UnicodeError) -> SpanEvalError:
    before = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
    line = lines_read + before.count(b"\n") + 1
    return file_error(
        path,
        line,
        f"this is not {encoding} text. If it is text in another encoding, such as utf-16 or cp1252, set `encoding`.",
    )
