"""The names of `nervaluate.utils`. Ends are inclusive."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, TypeVar

from spaneval.compat.nervaluate._spans import conll_tags
from spaneval.compat.nervaluate.loaders import ListLoader

T = TypeVar("T")


def collect_named_entities(tokens: Iterable[str]) -> list[dict[str, Any]]:
    """The entities in one document's tags.

    >>> collect_named_entities(["O", "B-LOC", "I-LOC"])
    [{'label': 'LOC', 'start': 1, 'end': 2}]
    """
    return list_to_spans([tokens])[0]


def list_to_spans(doc: Any) -> list[list[dict[str, Any]]]:
    """The entities in each of several documents' tags."""
    return [list(map(vars, entities)) for entities in ListLoader().load(doc)]


def conll_to_spans(doc: str) -> list[list[dict[str, Any]]]:
    """The entities in tab-separated text. Every blank line ends a document, even an empty one."""
    return list_to_spans(split_list(conll_tags(doc), [None]))


def split_list(token: Iterable[T], split_chars: Collection[Any] | None = None) -> list[list[T]]:
    """The runs between separators, "" unless they are given. A separator at the end opens no further run.

    >>> split_list(["a", "", "", "b", ""])
    [['a'], [], ['b']]
    """
    separators = [""] if split_chars is None else split_chars
    runs: list[list[T]] = [[]]
    for item in token:
        if item in separators:
            runs.append([])
        else:
            runs[-1].append(item)
    return runs if runs[-1] else runs[:-1]


def find_overlap(true_range: Iterable[int], pred_range: Iterable[int]) -> set[int]:
    """The positions that two ranges share."""
    return {*true_range} & {*pred_range}


def clean_entities(ent: Mapping[str, Any]) -> dict[str, Any]:
    """An entity's dict with only `start`, `end` and `label`."""
    return {key: ent[key] for key in ("start", "end", "label")}
