"""From Arrow, `datasets` and Arrow-backed pandas columns to fields or tags, with no Python object for each span."""

from typing import Any, NamedTuple

import numpy as np

from spaneval.adapters.fields import Coded, Fields
from spaneval.adapters.tag_column import TagColumn
from spaneval.core.entity import GROUP_KEY, QUOTE_KEYS, TYPE_KEYS
from spaneval.core.exceptions import SpanEvalError
from spaneval.core.spans import Ints, bounds_of


class ArrowColumn(NamedTuple):
    """A column with a row for each document, and the names of its `ClassLabel` if it has one."""

    array: Any
    labels: list[str] | None
    holds_tags: bool


def as_arrow(column: Any) -> ArrowColumn | None:
    """The Arrow data behind a column, or None where it is to be read as Python objects."""
    library, labels = type(column).__module__.partition(".")[0], None
    if library == "datasets" and hasattr(column, "column_name"):
        column, labels = _from_dataset(column)
    elif library == "pandas" and hasattr(getattr(column, "dtype", None), "pyarrow_dtype"):
        column = column.array.__arrow_array__()
    elif library != "pyarrow":
        return None
    # Spans whose keys differ are stored as an extension type, JSON, which `datasets` itself decodes.
    if not hasattr(column, "null_count") or "extension<" in str(column.type):
        return None
    import pyarrow as pa

    column = column if isinstance(column, pa.ChunkedArray) else pa.chunked_array([column])
    if pa.types.is_struct(column.type):
        is_lists = "start" in column.type.names and _is_list(column.type.field("start").type)
        return ArrowColumn(column, labels, holds_tags=False) if is_lists else None
    if not _is_list(column.type):
        return None
    item = column.type.value_type
    if pa.types.is_struct(item):
        return (
            None if "index" in item.names and "entity" in item.names else ArrowColumn(column, labels, holds_tags=False)
        )
    return None if pa.types.is_nested(item) or pa.types.is_null(item) else ArrowColumn(column, labels, holds_tags=True)


def fields_from_arrow(column: Any) -> Fields:
    """The fields of a column of lists of structs, or of structs of lists."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if pa.types.is_struct(column.type):
        lists = {
            name: pc.struct_field(column, name) for name in column.type.names if _is_list(column.type.field(name).type)
        }
        counts = _lengths(lists["start"])
        for name, values in lists.items():
            uneven = _lengths(values) != counts
            if uneven.any():
                raise SpanEvalError(f"the lists 'start' and {name!r} differ in length.", None, int(uneven.argmax()))
        children = {name: pc.list_flatten(values) for name, values in lists.items()}
    else:
        counts, spans = _lengths(column), pc.list_flatten(column)
        children = dict(zip(spans.type.names, spans.flatten(), strict=True))

    def coded(*keys: str) -> Coded:
        found = Coded(np.zeros(counts.sum(), dtype=np.int64), [None])
        for key in reversed([key for key in keys if key in children]):
            own = _coded(children[key])
            is_set = np.array([value is not None for value in own.values], dtype=bool)[own.codes]
            found = (
                own
                if is_set.all()
                else Coded(np.where(is_set, own.codes + len(found.values), found.codes), [*found.values, *own.values])
            )
        return found

    def strings(*keys: str) -> Any:
        if not children.keys() & keys:
            return None
        codes, values = coded(*keys)
        return np.array([value if isinstance(value, str) and value else None for value in values], dtype=object)[codes]

    def numbers(key: str) -> Any:
        return children[key].to_numpy() if key in children else [None] * counts.sum()

    score = numbers("score") if "score" in children else None
    placed = children["placed"].to_pylist() if "placed" in children else None
    return Fields(
        counts,
        coded(*TYPE_KEYS),
        numbers("start"),
        numbers("end"),
        score,
        strings(*QUOTE_KEYS),
        strings("replacement_text"),
        placed,
        grouped=GROUP_KEY in children,
    )


def tags_from_arrow(column: Any) -> TagColumn:
    """The tags of a column of lists of strings or ids."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if not _is_list(column.type) or pa.types.is_nested(column.type.value_type):
        raise SpanEvalError(f"the column holds {column.type}, not lists of tags.")
    bounds, tags = bounds_of(_lengths(column)), pc.list_flatten(column)
    if pa.types.is_integer(tags.type) and not tags.null_count:
        return TagColumn.from_ids(tags.to_numpy(), bounds)
    return TagColumn(*_coded(tags), bounds)


def _from_dataset(column: Any) -> tuple[Any, list[str] | None]:
    import pyarrow.compute as pc

    if hasattr(column.source, "column_name"):  # a field of a struct column
        parent = _from_dataset(column.source)[0]
        array = parent and pc.struct_field(parent, column.column_name)
    elif not hasattr(column.source, "data") or column.source.format["type"] == "custom":
        return None, None  # streamed, or changed by a transform
    else:
        # Reading a shuffled data set through its public interface gathers the rows one by one.
        array, rows = column.source.data.column(column.column_name), column.source._indices
        array = array if rows is None else array.take(rows.column(0))
    return array, class_names(column.features)


def class_names(feature: Any) -> list[str] | None:
    """The names of the `ClassLabel` in a `datasets` feature of tags or spans, if it has one."""
    if isinstance(feature, list):
        return class_names(feature[0])
    if isinstance(feature, dict):
        return next((class_names(feature[key]) for key in TYPE_KEYS if key in feature), None)
    return class_names(feature.feature) if hasattr(feature, "feature") else getattr(feature, "names", None)


def _is_list(arrow_type: Any) -> bool:
    return hasattr(arrow_type, "value_field")


def _lengths(lists: Any) -> Ints:
    import pyarrow.compute as pc

    if lists.null_count:
        doc = pc.index(lists.is_null(), True).as_py()
        raise SpanEvalError("the document is null. Give [] where there are no spans.", None, doc)
    return pc.list_value_length(lists).to_numpy().astype(np.int64)


def _coded(values: Any) -> Coded:
    import pyarrow as pa

    if pa.types.is_nested(values.type) or pa.types.is_null(values.type):
        return Coded(np.arange(len(values)), values.to_pylist())
    encoded = values.dictionary_encode().combine_chunks()
    distinct = encoded.dictionary.to_pylist() + [None] * bool(encoded.null_count)
    codes = encoded.indices.cast(pa.int64())
    return Coded((codes.fill_null(len(distinct) - 1) if encoded.null_count else codes).to_numpy(), distinct)
