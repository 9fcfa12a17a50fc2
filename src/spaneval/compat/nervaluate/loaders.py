"""The names of `nervaluate.loaders`."""

from abc import ABC, abstractmethod
from itertools import groupby
from typing import Any

from spaneval.adapters.tag_column import TagColumn
from spaneval.compat._columns import column_of
from spaneval.compat.nervaluate._spans import conll_tags, entities_of, spans_of_entities, spans_of_tags
from spaneval.compat.nervaluate.entities import Entity


class DataLoader(ABC):
    """Turns one side's data into a list of entities for each document."""

    @abstractmethod
    def load(self, data: Any) -> list[list[Entity]]: ...


class DictLoader(DataLoader):
    """Documents that are lists of dicts with `label`, `start` and an inclusive `end`."""

    def load(self, data: Any) -> list[list[Entity]]:
        return entities_of(spans_of_entities(data))


class _TagLoader(DataLoader):
    def load(self, data: Any) -> list[list[Entity]]:
        return entities_of(spans_of_tags(self._column(data)))

    @abstractmethod
    def _column(self, data: Any) -> TagColumn: ...


class ListLoader(_TagLoader):
    """Documents that are lists of tags, in any scheme."""

    def _column(self, data: Any) -> TagColumn:
        return column_of(data)


class ConllLoader(_TagLoader):
    """One string: a token, a tab and its tag on each line, and blank lines between documents."""

    def _column(self, data: Any) -> TagColumn:
        runs = groupby(conll_tags(data), key=lambda tag: tag is None)
        return column_of([list(tags) for is_blank, tags in runs if not is_blank])
