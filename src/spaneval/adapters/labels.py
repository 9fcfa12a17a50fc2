"""The names of integer label ids."""

from collections.abc import Iterable, Mapping
from typing import Any

from spaneval.core.exceptions import SpanEvalError, shown


def label_names(labels: Any) -> dict[int, str]:
    """Names by id, from a list, an `id2label` mapping, a `ClassLabel` or a list feature of one. None gives none."""
    if labels is None:
        return {}
    labels = getattr(labels, "feature", labels)
    labels = getattr(labels, "names", None) or labels
    if isinstance(labels, Mapping):
        # A config.json holds the ids as strings.
        if all(str(key).isdecimal() for key in labels) and all(isinstance(name, str) for name in labels.values()):
            return {int(key): name for key, name in labels.items()}
    elif isinstance(labels, Iterable) and not isinstance(labels, str | set | frozenset):
        names = list(labels)
        if all(isinstance(name, str) for name in names):
            return dict(enumerate(map(str, names)))
    raise SpanEvalError(
        f"labels={shown(labels)} must be a list of names in order of id, an id2label mapping or a ClassLabel."
    )
