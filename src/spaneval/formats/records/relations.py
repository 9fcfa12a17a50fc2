"""The relations that records list beside their spans."""

from collections.abc import Sequence
from typing import Any

from spaneval.core.field_names import FieldNames, first_set
from spaneval.core.spans import SPAN_ID, Relation, Spans

_NAMES = FieldNames(
    {
        "head": ("head", "head_id", "from_id", "arg1_id", "arg1", "source", "source_id", "subject", "from"),
        "tail": ("tail", "tail_id", "to_id", "arg2_id", "arg2", "target", "target_id", "object", "to", "child"),
        "label": ("label", "type", "relation", "relation_type", "predicate"),
        "symmetric": ("symmetric",),
        "quote": (),
        "mention": (),
    },
    in_file=True,
)


def relations_of(documents: Sequence[Any], spans: Spans) -> tuple[list[list[Relation]], int]:
    """Each document's relations, and the number that have no head, tail or label. Those are left out."""
    ids = spans.columns.get(SPAN_ID)
    bounds = spans.doc.searchsorted(range(len(documents) + 1)).tolist()
    relations, n_listed = [], 0
    for doc, listed in enumerate(documents):
        listed = listed if isinstance(listed, list) else []
        own_ids = [] if ids is None or not listed else ids[bounds[doc] : bounds[doc + 1]].tolist()
        # In a relation an integer is an index, so a span whose id is an integer is named by its index.
        index_of = {name: index for index, name in enumerate(own_ids) if type(name) is int}
        relations.append([relation for item in listed if (relation := _relation(item, index_of))])
        n_listed += len(listed)
    return relations, n_listed - sum(map(len, relations))


def _relation(item: Any, index_of: dict[int, int]) -> Relation | None:
    if not isinstance(item, dict):
        return None
    keys = _NAMES.keys(item)
    label, *ends = (first_set(item, keys[role]) for role in ("label", "head", "tail"))
    head, tail = (index_of.get(end) if index_of and type(end) is int else end for end in ends)
    if isinstance(label, str) and isinstance(head, str | int) and isinstance(tail, str | int):
        return Relation(label, head, tail, first_set(item, keys["symmetric"]) is True)
    return None
