"""From files and data sets to documents, and back."""

from spaneval.formats.reader import read, read_batches
from spaneval.formats.writer import write

__all__ = ["read", "read_batches", "write"]
