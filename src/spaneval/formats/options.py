"""The options of reading, checked."""

import io
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from spaneval.adapters.labels import label_names
from spaneval.adapters.offsets import OFFSET_UNITS
from spaneval.adapters.tag_decoder import Decoding
from spaneval.core.exceptions import SpanEvalError, check_choice, shown
from spaneval.formats.names import USUAL, Names
from spaneval.formats.shapes import SHAPES

COLUMN_FORMATS = ("columns", "conlleval-gold", "conlleval-pred")
FORMATS = (*COLUMN_FORMATS, "json", *SHAPES, "brat", "pubtator", "csv", "parquet", "datasets")
FORMAT_ALIASES = {"conll": "columns", "jsonl": "json", "tsv": "csv", "hub": "datasets"}
ROLES = tuple(USUAL)
UNITS = (*OFFSET_UNITS, "tokens")


@dataclass
class ReadOptions:
    """`read` says what each option means. `progress` is called with the share of the input that has been read."""

    format: str | None = None
    encoding: str = "utf-8"
    fields: Any = None
    annotator: str | int | None = None
    split: str | None = None
    config: str | None = None
    labels: Any = None
    scheme: str | None = None
    repair: str = "conlleval"
    offset_unit: str | None = None
    inclusive_end: bool = False
    trim: bool = False
    texts: Any = None
    pair_by: str | None = None
    common_only: bool = False
    occurrences: str = "listed"
    fuzzy: bool = False
    repair_offsets: bool = False
    progress: Callable[[float], None] = field(default=lambda share: None)

    def __post_init__(self) -> None:
        if self.format is not None:
            self.format = FORMAT_ALIASES.get(str(self.format).lower(), str(self.format).lower())
            check_choice("format", self.format, FORMATS)
        if self.offset_unit is not None:
            check_choice("offset_unit", self.offset_unit, UNITS)
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding)
        except (LookupError, TypeError, ValueError):
            raise SpanEvalError(f"{shown(self.encoding)} is no `encoding`. Try utf-8, utf-16 or cp1252.") from None
        self.named = _named_fields(self.fields or {})
        self.label_names = label_names(self.labels)
        self.decoding = Decoding(self.scheme, self.repair)

    @property
    def names(self) -> Names:
        """For each role, the user's name for its field, or else the usual ones."""
        return {**USUAL, **self.named}

    def refuse_unusable(
        self, path: object, roles: Iterable[str] = (), *, has_annotators: bool = False, joins_ids: bool = False
    ) -> None:
        """Refuse a choice that a file cannot honour, for the wrong part of it would be scored in silence."""
        if self.annotator is not None and not has_annotators:
            raise SpanEvalError(f"{path}: this names no annotators. Set `annotator` only for a side that does.")
        if unusable := sorted(self.named.keys() - set(roles)):
            raise SpanEvalError(f"{path}: this has no {unusable[0]} to choose. Set `fields` only for the other side.")
        if len(self.named.get("id", ())) > 1 and not joins_ids:
            raise SpanEvalError(f"{path}: only a table with a row for each span can join ids. Give `fields` one name.")


def _named_fields(fields: Any) -> dict[str, list[str]]:
    if not isinstance(fields, Mapping):
        raise SpanEvalError(f"fields={shown(fields)} must map roles to names, as in {{'text': 'body'}}.")
    named = {}
    for role, names in fields.items():
        check_choice("role", role, ROLES)
        named[role] = [str(name).strip() for name in (names if isinstance(names, list | tuple) else [names])]
        if not named[role] or (len(named[role]) > 1 and role not in ("tags", "id")):
            raise SpanEvalError(f"`fields` must give one name for {role!r}. Only tags and ids can have several.")
    return named
