"""nervaluate's reports, to the character, since scripts parse them."""

import csv
import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from spaneval.compat.nervaluate._listing import CATEGORIES
from spaneval.compat.nervaluate.entities import Entity, EvaluationIndices, EvaluationResult
from spaneval.reports.escaping import for_csv, for_terminal

HEADINGS = (*CATEGORIES, "precision", "recall", "f1-score")
BOLD, CYAN, WHITE = 1, 96, 97
CATEGORY_COLOURS = dict(zip(CATEGORIES, (92, 91, 93, 95, 94), strict=True))


def summary(title: str, rows: Mapping[str, EvaluationResult], digits: int) -> str:
    width = max(7, digits, *(len(for_terminal(name)) for name in rows))

    def line(name: str, cells: Sequence[object]) -> str:
        return f"{for_terminal(name):>{width}}  " + " ".join(f"{cell:>11}" for cell in cells) + "\n"

    def cells(result: EvaluationResult) -> list[object]:
        *counts, precision, recall, f1 = _figures(result)
        return [*counts, *(f"{score:.{digits}f}" for score in (precision, recall, f1))]

    body = "".join(line(name, cells(rows[name])) for name in sorted(rows))
    return f"Scenario: {title}\n\n{line('', HEADINGS)}\n{body}"


def as_csv(first_heading: str, rows: Mapping[str, EvaluationResult]) -> str:
    text = io.StringIO()
    body = ([for_csv(name), *_figures(result)] for name, result in rows.items())
    csv.writer(text).writerows([[first_heading, *map(str.title, HEADINGS)], *body])
    return text.getvalue()


@dataclass
class IndexTables:
    """Tables of the entities in each category. `entity_at` takes a category, a label or None, and an index."""

    scenario: str
    colors: bool
    entity_at: Callable[[str, str | None, tuple[int, int]], Entity]

    def table(self, indices: EvaluationIndices, label: str | None = None) -> str:
        scenario = f"'{self._painted(self.scenario, CYAN)}'"
        if label is None:
            title = [f"{self._painted('Indices for error schema', BOLD)} {scenario}:"]
        else:
            title = [
                f"{self._painted('Entity Type', BOLD)}: {self._painted(for_terminal(label), CYAN)}",
                f"{self._painted('Error Schema', BOLD)}: {scenario}",
            ]
        headings = self._painted(_row("Category", "Instance", "Entity", "Details".ljust(25)), BOLD)
        return "\n".join(["", *title, "", headings, self._painted("-" * 78, WHITE), *self._rows(indices, label), ""])

    def _rows(self, indices: EvaluationIndices, label: str | None) -> Iterator[str]:
        for category, colour in CATEGORY_COLOURS.items():
            name, listed = self._painted(category.title(), colour), getattr(indices, f"{category}_indices")
            for doc, position in listed:
                entity = self.entity_at(category, label, (doc, position))
                yield _row(
                    name, doc, position, f"Label={for_terminal(entity.label)}, Start={entity.start}, End={entity.end}"
                )
            if not listed:
                yield _row(name, "-", "-", "None")

    def _painted(self, text: str, code: int) -> str:
        return f"\x1b[{code}m{text}\x1b[0m" if self.colors else text


def _row(category: str, doc: object, position: object, details: str) -> str:
    return f"{category:20} {doc!s:10} {position!s:8} {details:10}"


def _figures(result: EvaluationResult) -> list[float]:
    return [getattr(result, name) for name in (*CATEGORIES, "precision", "recall", "f1")]
