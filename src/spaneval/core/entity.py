"""One span as an object, and the rules that every span must meet."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any

from spaneval.core.exceptions import SpanEvalError, short_repr
from spaneval.core.field_names import IN_MEMORY, first_set

MAX_OFFSET = 10**12
LONE_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True, slots=True)
class Entity:
    """A typed span. Offsets count code points, and `end` is exclusive.

    A mention that was not found in its text has `original_text`, and None for both offsets.

    >>> Entity("PER", 0, 4).overlaps_with(Entity("LOC", 4, 8))
    False
    """

    entity_type: str
    start: int
    end: int
    original_text: str | None = None
    replacement_text: str | None = None
    score: float | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "entity_type", checked_type(self.entity_type))
        if self.start is None and self.end is None and self.original_text:
            return
        object.__setattr__(self, "start", checked_offset("start", self.start))
        object.__setattr__(self, "end", checked_offset("end", self.end))
        check_order(self.start, self.end)

    @property
    def span(self) -> range:
        """The positions that the entity covers."""
        return range(0) if self.start is None else range(self.start, self.end)

    @property
    def length(self) -> int:
        """The number of positions, or of characters in a mention that has no offsets."""
        return len(self.original_text or "") if self.start is None else self.end - self.start

    def overlaps_with(self, other: "Entity") -> bool:
        """Whether the two share a position. Touching is not overlapping."""
        return max(self.span.start, other.span.start) < min(self.span.stop, other.span.stop)

    def to_dict(self) -> dict[str, Any]:
        """The fields that are set, in the form that `from_dict` reads."""
        fields = {name: getattr(self, name) for name in self.__dataclass_fields__}
        record = {name: value for name, value in fields.items() if value is not None}
        return record | {"placed": False} if self.start is None else record

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> "Entity":
        """Read `start`, `end` and the type, under any of the names that `evaluate` takes."""
        keys = IN_MEMORY.keys(record)
        value = {role: first_set(record, own) for role, own in keys.items()}
        if value["placed"] is not False:
            checked_offset("start", value["start"])
        scores = {key: IN_MEMORY.confidence(key, record[key]) for key in keys["score"]}
        details = value["quote"] or None, value["replacement"] or None, first_set(scores, scores)
        return cls(value["label"], value["start"], value["end"], *details)


def is_whole_number(value: object) -> bool:
    """Whether a value is an integer, or a float such as 3.0. True and False are not."""
    if isinstance(value, Integral):
        return not isinstance(value, bool)
    return isinstance(value, Real) and float(value).is_integer()


def checked_type(value: object) -> str:
    """A type name without white space around it."""
    if isinstance(value, str) and value.strip():
        if not value.isascii() and LONE_SURROGATE.search(value):
            raise SpanEvalError(f"the type {short_repr(value)} holds half a character (a lone surrogate). Remove it.")
        return str.strip(value)
    if is_whole_number(value):
        raise SpanEvalError(f"the type is the id {short_repr(value)}, which has no name. Pass the names as `labels`.")
    found = "missing" if value is None else f"{short_repr(value)}, not a name"
    raise SpanEvalError(f"the type is {found}. Give every span a 'label' or 'entity_type'.")


def checked_offset(name: str, value: Any) -> int:
    """An offset as an int. Only a whole number passes: nothing is rounded or parsed."""
    if type(value) is not int:
        if value is None or (isinstance(value, Real) and value != value):
            raise SpanEvalError(
                f"{name} is missing. Give each span 'start' and 'end', or place quoted strings with from_mentions()."
            )
        if not is_whole_number(value):
            raise SpanEvalError(f"{name}={short_repr(value)} is not a whole number. Offsets are integers.")
    if value < 0:
        raise SpanEvalError(f"{name}={short_repr(value)} is negative. Offsets count from 0 at the start of the text.")
    if value > MAX_OFFSET:
        raise SpanEvalError(f"{name} is past the limit of {MAX_OFFSET:,}. Split the document.")
    return int(value)  # type: ignore[call-overload,no-any-return,unused-ignore]


def check_order(start: int, end: int) -> None:
    """Refuse a reversed or empty span."""
    if end < start:
        raise SpanEvalError(f"the span {start}:{end} is reversed. Give the start first, then the end (not a length).")
    if end == start:
        cure = "if yours are inclusive, add 1, or read or convert them with `inclusive_end`."
        raise SpanEvalError(f"the span {start}:{end} is empty. Ends are exclusive; {cure}")
