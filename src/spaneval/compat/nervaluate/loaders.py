"""The names of `nervaluate.loaders`."""

from abc import ABC, abstractmethod
from typing import Any

from spaneval.compat._columns import column_of
from spaneval.compat.nervaluate._spans import conll_column, entities_of, spans_of_entities, spans_of_tags
from spaneval.compat.nervaluate.entities import Entity


class DataLoader(ABC):
    """Turns one side's data into a list of entities for each document."""

    @abstractmethod
    def load(self, data: Any) -> list[list[Entity]]: ...


class DictLoader(DataLoader):
    """Documents that are lists of dicts with `label`, `start` and an inclusive `end`."""

    def load(self, data: Any) -> list[list[Entity]]:
        return entities_of(spans_of_entities(data))


class ListLoader(DataLoader):
    """Documents that are lists of tags, in any scheme."""

    def load(self, data: Any) -> list[list[Entity]]:
        return entities_of(spans_of_tags(column_of(data)))


class ConllLoader(DataLoader):
    """One string: a token, a tab and its tag on each line, and blank lines between documents."""

    def load(self, data: Any) -> list[list[Entity]]:
        return entities_of(spans_of_tags(conll_column(data)))
