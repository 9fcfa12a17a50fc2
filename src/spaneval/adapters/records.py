"""The one reader of records: from the fields of spans, under whatever names, to the columns that are checked.

Python objects, Arrow data and the spans in files all become `SpanRecords` first.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice, repeat
from numbers import Real
from operator import attrgetter
from typing import Any

import numpy as np

from spaneval.adapters.raw_spans import MAX_ATTRIBUTES, NAMED_COLUMNS, Coded, RawSpans, as_list
from spaneval.adapters.shapes import MENTION_SHAPES, as_mention, as_record
from spaneval.core.arrays import Ints
from spaneval.core.entity import NO_TYPE, Entity
from spaneval.core.exceptions import SpanEvalError, short_repr, warn
from spaneval.core.field_names import IN_MEMORY, FieldNames, Keys, as_offsets, first_set, found
from spaneval.core.spans import SCORE

GROUP_KEY = "entity_group"  # a pipeline's name for the type. There, O is the text between entities.
NOT_A_SPAN = (
    "is not a span. Give a dict with 'start', 'end' and 'label', an Entity, "
    "or a tuple (type, start, end) or (start, end, type) whose type is a name."
)
NOT_A_MENTION = f"is not a mention with a string and a type. {MENTION_SHAPES}."


@dataclass(slots=True)
class SpanRecords:
    """The spans of some documents, field by field. `column` gives a list, an array of numbers or a `Coded`."""

    counts: Sequence[int] | Ints
    present: Collection[str]
    column: Callable[[str], Any]
    names: FieldNames = IN_MEMORY
    keys: Keys = field(init=False)  # for each role

    def __post_init__(self) -> None:
        self.keys = self.names.keys(self.present)

    @classmethod
    def of(
        cls, documents: Sequence[Sequence[Any]], names: FieldNames = IN_MEMORY, problem: str = NOT_A_SPAN
    ) -> "SpanRecords":
        """From a list of spans for each document. Spans that are all of one kind take no Python step each."""
        counts, spans = list(map(len, documents)), list(chain.from_iterable(documents))
        kinds = set(map(type, spans))
        if kinds <= {Entity} and not names.in_file:
            return cls.of_columns(counts, _entity_columns(spans))
        if kinds <= {tuple, list} and set(map(len, spans)) == {3} and not names.in_file:
            columns = [[span[at] for span in spans] for at in range(3)]
            for keys, labels in ((("label", "start", "end"), columns[0]), (("start", "end", "label"), columns[2])):
                if set(map(type, labels)) == {str}:
                    return cls.of_columns(counts, dict(zip(keys, columns, strict=True)))
        if kinds != {dict}:
            spans = [
                _record(span, names, problem, d, e) for d, row in enumerate(documents) for e, span in enumerate(row)
            ]
        return cls(counts, set(chain.from_iterable(spans)), lambda key: list(map(dict.get, spans, repeat(key))), names)

    @classmethod
    def of_columns(cls, counts: Sequence[int], columns: dict[str, Any]) -> "SpanRecords":
        return cls(counts, columns, columns.__getitem__)

    def values(self, role: str) -> Any:
        """Each span's value for a role, from the first key under which it has one, or else None."""
        first, *others = self.keys[role] or [""]
        values = [None] * int(np.sum(self.counts)) if not first else self._read(role, first)
        for key in others:
            if has_gaps(values):
                both = zip(as_list(values), as_list(self._read(role, key)), strict=True)
                values = [later if value is None else value for value, later in both]
        return values

    def listed(self, role: str) -> list[Any]:
        return as_list(self.values(role))

    def raw_spans(self) -> RawSpans:
        columns = {role: self.values(role) for role in NAMED_COLUMNS if self.keys[role]}
        placed, fragments, attributes = (
            self.listed(role) if self.keys[role] else None for role in ("placed", "fragments", "attributes")
        )
        label, start, end = map(self.values, ("label", "start", "end"))
        if isinstance(label, list) and label[:1] == [None] and not self.keys["label"] and not self.others():
            label = [NO_TYPE] * len(label)
        return RawSpans(self.counts, label, start, end, columns, placed, fragments, attributes, self.others())

    def with_field(self, key: str, values: list[Any]) -> "SpanRecords":
        columns = {own: self.column(own) for own in self.present} | {key: values}
        return SpanRecords(self.counts, columns, columns.__getitem__, self.names)

    def quoting(self, attribute: str) -> "SpanRecords":
        """Records that have neither a place nor a string become mentions of their value for an attribute."""
        if any(self.keys[role] for role in ("start", "fragments", "mention")) or not self.present:
            return self
        values = as_list(self.column(attribute)) if attribute in self.present else self.listed("link")
        nested = (own.get(attribute) if isinstance(own, dict) else None for own in self.listed("attributes"))
        return self.with_field(self.names.first("quote"), [repr(a or b) for a, b in zip(values, nested, strict=True)])

    def with_offsets_from_bounds(self) -> "SpanRecords":
        """Spans without a start may have both offsets under one key, as in "span": [0, 7] or "offsets": [[0, 7]]."""
        for key in () if self.keys["start"] or self.keys["fragments"] else self.keys["bounds"]:
            given = as_list(self.column(key))
            bounds = [_outer_bounds(own) or (own if _is_start_and_end(own) else (None, None)) for own in given]
            if any(start is not None for start, _ in bounds):
                new = {self.names.first(role): [own[at] for own in bounds] for at, role in enumerate(("start", "end"))}
                columns = {own: self.column(own) for own in self.present if own != key} | new
                fragments = [own if _outer_bounds(own) else None for own in given]
                columns |= {"fragments": fragments} if any(fragments) else {}
                return SpanRecords(self.counts, columns, columns.__getitem__, self.names)
        return self

    def others(self) -> dict[str, Any]:
        """The attributes that stand beside a span's other fields."""
        keys = self.names.attribute_keys(self.present)[: MAX_ATTRIBUTES + 1]
        for role in ("label", "mention") if keys else ():  # a later name stands in where the first has no value
            if set(keys) & set(self.keys[role][1:]) and has_gaps(self.column(self.keys[role][0])):
                keys = [key for key in keys if key not in self.keys[role]]
        return {key: self.column(key) for key in keys}

    def with_one_label_each(self) -> "SpanRecords":
        """Label Studio lets a region have several labels. Each makes a span of its own."""
        keys = self.keys["label"]
        may_be_lists = any(self.names.in_file or self.names.is_synonym("label", key) for key in keys)
        if not may_be_lists or list not in kinds_in(self.values("label")):
            return self
        given = self
        if not self.keys["span_id"] and any(isinstance(own, list) and own[1:] for own in self.listed("label")):
            # Relations may name the regions by their indices, which are about to change.
            given = self.with_field("id", [index for count in self.counts for index in range(count)])
        rows = zip(*(as_list(given.column(key)) for key in given.present), strict=True)
        regions = (dict(zip(given.present, row, strict=True)) for row in rows)
        documents = [
            [span for region in islice(regions, count) for span in _spans_of_region(region, keys)]
            for count in self.counts
        ]
        return SpanRecords.of(documents, self.names)

    def warn_of_conflicts(self) -> None:
        """Warn where spans give two starts or two ends, or two types of which a file and a dict take different ones."""
        for role in ("start", "end", "label"):
            if len(self.keys[role]) < 2:
                continue
            key, *others = self.keys[role]
            if role == "label":
                others = [found(self.names[role], self.keys[role])[0], *IN_MEMORY.keys(self.present)[role][:1]]
            if other := next((other for other in others if other != key and self._differ(role, key, other)), None):
                cure = f"choose one with `fields` ({role}={other})" if self.names.in_file else "remove one"
                warn(f"the spans have both {key!r} and {other!r}, which differ. {key!r} is read; {cure}.")
                return

    def _differ(self, role: str, one: str, other: str) -> bool:
        kind = str if role == "label" else Real
        pairs = zip(as_list(self._read(role, one)), as_list(self._read(role, other)), strict=True)
        return any(isinstance(a, kind) and isinstance(b, kind) and a != b for a, b in pairs)

    def _read(self, role: str, key: str) -> Any:
        """The values under one key, with any numbers that a file spells as strings parsed."""
        values = self.column(key)
        if isinstance(values, np.ndarray):
            return values
        if role in ("start", "end") and self.names.in_file:
            return as_offsets(as_list(values))
        if role == SCORE and (self.names.in_file or key != "score") and set(map(type, as_list(values))) != {float}:
            return [self.names.confidence(key, value) for value in as_list(values)]
        return values


def _outer_bounds(fragments: Any) -> tuple[int, int] | None:
    """The first start and the last end of a list of [start, end] pairs. None where it is no such list."""
    if not (isinstance(fragments, list | tuple) and fragments):
        return None
    if not all(
        isinstance(own, list | tuple) and list(map(type, own)) == [int, int] and own[0] < own[1] for own in fragments
    ):
        return None
    return min(start for start, _ in fragments), max(end for _, end in fragments)


def _is_start_and_end(value: Any) -> bool:
    return isinstance(value, list | tuple | np.ndarray) and len(value) == 2 and isinstance(value[0], Real)


def _spans_of_region(region: dict[str, Any], keys: Sequence[str]) -> list[dict[str, Any]]:
    labels = first_set(region, keys)
    if not isinstance(labels, list):
        return [region]
    quote, (start, end) = region.get("text"), as_offsets([region.get("start"), region.get("end")])
    if isinstance(quote, str) and type(start) is type(end) is int and len(quote) > end - start:
        region = region | {"text": quote.replace("\\n", "\n")}  # how Label Studio writes a line end
    distinct = {repr(label): label for label in labels}.values()
    return [region | dict.fromkeys(keys, label) for label in distinct or [None]]


def is_word_piece(word: Any) -> bool:
    """Whether a pipeline's `word` continues the one before it, as WordPiece's ##ei does."""
    return isinstance(word, str) and word.startswith("##") and word[2:3].isalnum()


def has_gaps(column: Any) -> bool:
    """Whether some value of a column is None."""
    return type(None) in kinds_in(column)


def kinds_in(column: Any) -> set[type]:
    """The types of a column's values, unless they are numbers in an array."""
    values = column.values if isinstance(column, Coded) else column
    return set() if isinstance(values, np.ndarray) else set(map(type, values))


def _entity_columns(entities: list[Entity]) -> dict[str, list[Any]]:
    columns = {name: list(map(attrgetter(name), entities)) for name in Entity.__dataclass_fields__}
    unset: dict[str, list[Any]] = {
        name: [{} if name == "attributes" else None] * len(entities) for name in list(columns)[3:]
    }
    columns = {name: values for name, values in columns.items() if values != unset.get(name)}
    return columns | ({"placed": [start is not None for start in columns["start"]]} if None in columns["start"] else {})


def _record(span: Any, names: FieldNames, problem: str, doc: int, entity: int) -> dict[str, Any]:
    record = as_mention(span, names) or as_record(span, names)
    if record is None:
        raise SpanEvalError(f"{short_repr(span)} {problem}", None, doc, entity)
    return record
