"""Naming the command that installs a missing extra."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap the imports that only an extra brings."""
    try:
        yield
    except ModuleNotFoundError as error:
        message = f'{error.name} is not installed. In a clone of spaneval, run: pip install ".[{extra}]"'
        raise ModuleNotFoundError(message, name=error.name) from error
