"""From files and data sets to documents, and back. `registry` lists the formats, and each has its own module."""

from typing import TYPE_CHECKING

from spaneval.support.lazy import lazy_exports

if TYPE_CHECKING:
    from spaneval.formats.writer import write

# `read` can pair a file with the gold, so it lives above this package. These names stay public here too.
__all__ = ["read", "read_batches", "write"]
__getattr__, __dir__ = lazy_exports(__name__, read="spaneval.reading", read_batches="spaneval.reading", write=".writer")
