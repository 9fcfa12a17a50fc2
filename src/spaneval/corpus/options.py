"""The options of an evaluation, which have the same names wherever scores are computed."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from inspect import signature
from typing import Any

from spaneval.adapters.options import InputOptions
from spaneval.core.exceptions import SpanEvalError, check_choice, short_repr
from spaneval.core.spans import Spans
from spaneval.corpus.pairing import PAIR_BY
from spaneval.scoring.matchings import MATCHINGS


@dataclass(kw_only=True)
class Options(InputOptions):
    """Checked options. `spaneval.evaluate` says what each means."""

    ignore_types: Any = None
    ignore_all_types_but: Any = None
    warn_on_overlapping_preds: bool = True
    label_map: Mapping[str, str | None] | None = None
    true_label_map: Mapping[str, str | None] | None = None
    matching: str | None = None
    pair_by: str | None = None
    common_only: bool = False

    def __post_init__(self) -> None:
        if self.ignore_types is not None:
            if self.ignore_all_types_but is not None:
                raise SpanEvalError("`ignore_types` and `ignore_all_types_but` are both set. Give one of them.")
            self.ignore_types = _type_names("ignore_types", self.ignore_types)
        if self.ignore_all_types_but is not None:
            self.ignore_all_types_but = _type_names("ignore_all_types_but", self.ignore_all_types_but)
            if not self.ignore_all_types_but:
                raise SpanEvalError("`ignore_all_types_but` is empty, which leaves nothing to score. Name a type.")
        if self.label_map is not None:
            _check_map("label_map", self.label_map)
        if self.true_label_map is not None:
            _check_map("true_label_map", self.true_label_map)
        if self.matching is not None:
            check_choice("matching", self.matching, MATCHINGS)
        if self.pair_by is not None:
            check_choice("pair_by", self.pair_by, PAIR_BY)
        super().__post_init__()

    @classmethod
    def of(cls, keywords: Mapping[str, Any], caller: Callable[..., Any] | None = None) -> "Options":
        """From the keyword arguments that `caller` did not take itself, naming the nearest for one that is mistyped."""
        for name in keywords.keys() - cls.__dataclass_fields__.keys():
            own = [p.name for p in signature(caller).parameters.values() if p.default is not p.empty] if caller else []
            check_choice("option", name, [*own, *cls.__dataclass_fields__])
        return cls(**keywords)

    @property
    def keywords(self) -> dict[str, Any]:
        """The options that are set, as plain keyword arguments."""
        values = {field.name: getattr(self, field.name) for field in fields(self)} | {
            "labels": self.label_names or None
        }
        return {field.name: values[field.name] for field in fields(self) if values[field.name] != field.default}

    def scored_name(self, name: str, label_map: Mapping[str, str | None] | None) -> str | None:
        """What a type is scored as, after its side's map and the filters; None where it is dropped."""
        if name in self.decoding.outside:
            return None
        mapped = label_map.get(name, name) if label_map else name
        if self.ignore_all_types_but is not None:
            return mapped if mapped in self.ignore_all_types_but else None
        return None if self.ignore_types and mapped in self.ignore_types else mapped

    def scored_names(self, spans: Spans, label_map: Mapping[str, str | None] | None) -> dict[str, str]:
        """The same for each type of a side that is kept."""
        if not (label_map or self.ignore_types or self.ignore_all_types_but or self.decoding.outside):
            return {name: name for name in spans.type_counts()}
        return {name: new for name in spans.type_counts() if (new := self.scored_name(name, label_map)) is not None}

    @cached_property
    def settings(self) -> dict[str, str]:
        """The options that move a score, for the signature."""
        maps = {"label_map": self.label_map, "true_label_map": self.true_label_map}
        parts = {
            "matching": self.matching,
            "ignore": ",".join(sorted(self.ignore_types or ())),
            "only": ",".join(sorted(self.ignore_all_types_but or ())),
            **{
                name: ",".join(f"{a}={b or ''}" for a, b in sorted((pairs or {}).items()))
                for name, pairs in maps.items()
            },
            "outside": ",".join(self.decoding.outside),
            "pair_by": self.pair_by,
            "documents": "common" if self.common_only else None,
        }
        return {name: value for name, value in parts.items() if value}


def _type_names(option: str, names: Any) -> frozenset[str]:
    listed = [names] if isinstance(names, str) or not isinstance(names, Iterable) else list(names)
    if not all(isinstance(name, str) for name in listed):
        raise SpanEvalError(f"{option}={short_repr(names)} must be a list of type names.")
    return frozenset(name.strip() for name in listed)


def _check_map(option: str, label_map: Any) -> None:
    if not isinstance(label_map, Mapping) or not all(
        isinstance(old, str) and (new is None or (isinstance(new, str) and new.strip()))
        for old, new in label_map.items()
    ):
        raise SpanEvalError(
            f"{option}={short_repr(label_map)} must map type names to new names, or to None to drop them."
        )
