"""Printing, and display in a notebook, for the results that render themselves."""

from abc import ABC, abstractmethod
from typing import IO

from spaneval.reports.escaping import for_stream


class Printable(ABC):
    @abstractmethod
    def render(self, format: str = "text") -> str: ...

    def report(self, *, format: str = "text", file: IO[str] | None = None) -> None:
        """Print what `render` gives."""
        print(for_stream(self.render(format), file), file=file)

    def __repr__(self) -> str:
        return self.render()

    def _repr_html_(self) -> str:
        return self.render("html")
