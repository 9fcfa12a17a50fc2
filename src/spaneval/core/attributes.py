"""When two values of an attribute are the same, whichever formats they came through."""

import re
from collections.abc import Mapping, Sequence
from enum import Enum
from typing import Any

import numpy as np

from spaneval.core.arrays import Ints

_WORDS = {"true": True, "false": None, "": None}
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d{0,14}[1-9])?")  # not 007 or 1.10, which may be codes


def unwrapped(value: Any) -> Any:
    """What an enum or a NumPy value holds. Anything else stays as it is."""
    if isinstance(value, Enum):
        return value.value
    return value.tolist() if hasattr(value, "tolist") else value


def comparable(value: Any) -> Any:
    """What a value counts as. None stands for absent, false and empty alike, and a list for the set of its items.

    >>> [comparable(value) for value in ("True", False, "2", 2.0, ["b", "a"], ["a"])]
    [True, None, 2, 2, ('a', 'b'), 'a']
    """
    value = unwrapped(value)
    if isinstance(value, str):
        value = value.strip()
        value = float(value) if _NUMBER.fullmatch(value) else _WORDS.get(value.lower(), value)
    if isinstance(value, float):
        return None if value != value else int(value) if value.is_integer() else value
    if isinstance(value, Mapping):
        value = [f"{name}={own}" for name, given in value.items() if (own := comparable(given)) is not None]
    if isinstance(value, list | tuple | set | frozenset):
        items = {repr(own): own for own in map(comparable, value) if own is not None}
        listed = tuple(items[key] for key in sorted(items))
        return listed if len(listed) > 1 else next(iter(listed), None)
    return None if value is False else value


def coded(values: Sequence[Any]) -> tuple[Ints, list[Any]]:
    """A code for each value, the same for those that count as the same; and what each code stands for, in order."""
    kinds = set(map(type, values)) - {str, type(None)}
    # A dict would take True for 1, and takes no list at all.
    keys = values if kinds in (set(), {bool}, {int}) else list(map(repr, values))
    meaning = {key: comparable(value) for key, value in dict(zip(keys, values, strict=True)).items()}
    distinct = sorted({repr(own): own for own in meaning.values()}.values(), key=_in_order)
    place = {repr(own): code for code, own in enumerate(distinct)}
    code_of = {key: place[repr(own)] for key, own in meaning.items()}
    return np.fromiter(map(code_of.__getitem__, keys), np.int64, len(keys)), distinct


def shown(value: Any) -> str:
    """A comparable value for a reader."""
    return "|".join(map(shown, value)) if isinstance(value, tuple) else "none" if value is None else str(value)


def value_labels(distinct: Sequence[Any]) -> list[Any]:
    """Comparable values as the labels of a table's rows. A flag that is not set is False."""
    absent = False if all(value is None or value is True for value in distinct) else "none"
    absent = "(absent)" if "none" in distinct else absent
    return [absent if value is None else shown(value) if isinstance(value, tuple) else value for value in distinct]


def _in_order(value: Any) -> tuple[bool, float, str]:
    is_number = type(value) in (int, float) and abs(value) < 1e300
    return value is not None, value if is_number else float("inf"), repr(value)
