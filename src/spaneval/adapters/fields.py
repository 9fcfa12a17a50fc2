"""From the unchecked fields of a corpus's spans to valid columns."""

from array import array
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from spaneval.core.entity import MAX_OFFSET, check_order, checked_offset, checked_type
from spaneval.core.exceptions import SpanEvalError, shown
from spaneval.core.spans import Floats, Ints, Spans


class Coded(NamedTuple):
    """A column whose value `i` is `values[codes[i]]`."""

    codes: Ints
    values: Sequence[Any]


@dataclass(slots=True)
class Fields:
    """A list or an array for each field, with a value for every span, and the number of spans in each document."""

    counts: Sequence[int] | Ints
    type: Sequence[Any] | Coded
    start: Any
    end: Any
    score: Any = None
    quote: Any = None
    replacement: Any = None
    placed: Sequence[Any] | None = None  # False for a mention that is not in its text
    grouped: bool = False  # the types are a pipeline's `entity_group`, where O is the text between entities

    def checked(self, labels: Mapping[int, str], inclusive_end: bool = False) -> Spans:
        """Valid spans, or an error that names the first bad one."""
        doc = np.arange(len(self.counts)).repeat(self.counts)
        spans = Spans(len(self.counts), doc, doc, doc, doc, ())
        unplaced = [index for index, placed in enumerate(self.placed or ()) if placed is False]
        start, end = self.start, self.end
        if unplaced:
            start, end = list(start), list(end)
            for index in unplaced:
                if self.quote is None or not self.quote[index] or not isinstance(self.quote[index], str):
                    raise spans.error_at(index, "a mention without offsets needs its `text`.")
                start[index], end[index] = 0, 1
        spans.start, spans.end = _offsets("start", start, spans), _offsets("end", end, spans)
        if inclusive_end:
            spans.end = spans.end + 1
        if np.count_nonzero(spans.end <= spans.start):
            _each(check_order, spans, spans.start.tolist(), spans.end.tolist())
        for index in unplaced:
            spans.start[index], spans.end[index] = -len(self.quote[index]), 0
        spans.type, spans.types = _types(self.type, labels, spans)
        spans.score, spans.quote, spans.replacement = (
            _scores(self.score, spans),
            _strings(self.quote),
            _strings(self.replacement),
        )
        if self.grouped and "O" in spans.types:
            return spans.take(spans.type != spans.types.index("O"))
        return spans


def _each(check: Callable[..., Any], spans: Spans, *columns: Sequence[Any]) -> list[Any]:
    """The slow way, which finds the place of a fault and words it."""
    values = []
    for index, row in enumerate(zip(*columns, strict=True)):
        try:
            values.append(check(*row))
        except SpanEvalError as error:
            raise spans.error_at(index, error.problem) from None
    return values


def _offsets(name: str, values: Any, spans: Spans) -> Ints:
    if isinstance(values, np.ndarray):
        if values.dtype.kind in "iu" and (not len(values) or 0 <= values.min() <= values.max() <= MAX_OFFSET):
            return values.astype(np.int64, copy=False)
        values = values.tolist()
    else:
        with suppress(TypeError, OverflowError):
            offsets = np.frombuffer(array("Q", values), np.int64)  # takes no float and no negative number
            unusual = ((offsets < 2) | (offsets > MAX_OFFSET)).nonzero()[0].tolist()
            if all(values[index] in (0, 1) and not isinstance(values[index], bool) for index in unusual):
                return offsets
    return np.array(_each(lambda value: checked_offset(name, value), spans, values), dtype=np.int64)


def _types(values: Sequence[Any] | Coded, labels: Mapping[int, str], spans: Spans) -> tuple[Ints, tuple[str, ...]]:
    def name_of(value: Any) -> str:
        is_id = labels and isinstance(value, int | np.integer)
        return checked_type(labels.get(int(value), value) if is_id else value)

    try:
        names = {value: name_of(value) for value in set(values.values if isinstance(values, Coded) else values)}
    except (TypeError, SpanEvalError):
        listed = [values.values[code] for code in values.codes.tolist()] if isinstance(values, Coded) else values
        return _types(_each(name_of, spans, listed), labels, spans)
    types = tuple(sorted(set(names.values())))
    code_of_name = {name: code for code, name in enumerate(types)}
    code_of = {value: code_of_name[name] for value, name in names.items()}.__getitem__
    if isinstance(values, Coded):
        return np.fromiter(map(code_of, values.values), np.int64)[values.codes], types
    return np.fromiter(map(code_of, values), np.int64, len(values)), types


def _scores(values: Any, spans: Spans) -> Floats | None:
    if values is None:
        return None
    if not isinstance(values, np.ndarray) or values.dtype.kind not in "iuf":
        kinds = set(map(type, values))
        if kinds == {type(None)}:
            return None
        if not kinds <= {float, int, np.float32, np.float64, type(None)}:
            values = _each(_checked_score, spans, values)
    return np.asarray(values, dtype=np.float64)


def _checked_score(value: Any) -> float | None:
    if value is not None and (isinstance(value, str | bytes) or not hasattr(value, "__float__")):
        raise SpanEvalError(f"score={shown(value)} is not a number. Give a confidence, or leave it out.")
    return None if value is None else float(value)


def _strings(values: Any) -> Any:
    if values is None or isinstance(values, np.ndarray):
        return values
    strings = [value if isinstance(value, str) and value else None for value in values]
    return np.array(strings, dtype=object) if any(strings) else None
