"""From files and data sets to documents, and back. `registry` lists the formats, and each has its own module."""

from typing import TYPE_CHECKING

from spaneval.support.lazy import lazy_exports

if TYPE_CHECKING:
    from spaneval.formats.writer import write

# `read` can pair a file with the gold, and `describe` renders, so they live above this package. They are public here.
__all__ = ["describe", "read", "read_batches", "write"]
__getattr__, __dir__ = lazy_exports(
    __name__,
    describe="spaneval.reports.inspection",
    read="spaneval.reading",
    read_batches="spaneval.reading",
    write=".writer",
)
