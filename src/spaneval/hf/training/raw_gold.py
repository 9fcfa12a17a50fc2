"""Giving a tokenised data set its gold back, from the data set that it was made of."""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice, pairwise
from typing import Any

from datasets import Dataset

from spaneval.core.exceptions import SpanEvalError, SpanEvalWarning
from spaneval.hf.training.data_columns import ID, OFFSETS, TAGS, TOKENS, Columns
from spaneval.hf.training.eval_set import EvalSet
from spaneval.hf.training.recipes import shared_lengths
from spaneval.hf.training.tokenizing import tokenize_spans

WINDOWS_TRIED = 3


def is_raw(dataset: Any) -> bool:
    columns = Columns(dataset)
    return "input_ids" not in columns and OFFSETS not in columns


def with_raw_gold(bare: EvalSet, raw: Any) -> EvalSet | None:
    """None unless `raw` gives the very rows of `bare`."""
    columns, raw = bare.columns, Dataset.from_list(raw) if isinstance(raw, list) else raw
    if "input_ids" not in columns or columns.labels_name not in columns or len(raw) > len(columns):
        return None
    inputs, labels = columns.unpadded("input_ids"), columns.unpadded(columns.labels_name)
    if isinstance(raw, Dataset) and Columns(raw).has_tags and len(raw) == len(inputs):
        gold = raw.select_columns([name for name in (ID, TOKENS, TAGS) if name in raw.column_names])
        with suppress(SpanEvalError):  # reading it checks that the labels are those of these words
            return _checked(bare, gold.add_column("input_ids", inputs).add_column("labels", labels))
    if not getattr(bare.tokenizer, "is_fast", False):
        return None
    settings: dict[str, Any] = {"max_length": max(map(len, inputs)), "aggregation": bare.aggregation}
    for stride in [None] if len(raw) == len(inputs) else _strides(inputs, bare.tokenizer):
        with warnings.catch_warnings(action="ignore", category=SpanEvalWarning):
            made = tokenize_spans(raw, bare.tokenizer, bare.labels, stride=stride, **settings)
        if Columns(made)["input_ids"] == inputs:
            return _checked(bare, made.remove_columns("labels").add_column("labels", labels))
    return None


def _checked(bare: EvalSet, dataset: Dataset) -> EvalSet:
    eval_set = replace(bare, columns=Columns(dataset), _content=None, _recipe=None)
    eval_set.content()
    return eval_set


def _strides(inputs: list[list[int]], tokenizer: Any) -> Iterator[int]:
    """The strides that the first full rows, and those after them, allow."""
    is_special = tokenizer("a", return_special_tokens_mask=True)["special_tokens_mask"]
    before, after, longest = is_special.index(0), is_special[::-1].index(0), max(map(len, inputs))
    full = (pair for pair in pairwise(inputs) if len(pair[0]) == longest)
    shared = (shared_lengths(*(row[before : len(row) - after] for row in pair)) for pair in islice(full, WINDOWS_TRIED))
    return iter(sorted({stride for own in shared for stride in own}, reverse=True))
