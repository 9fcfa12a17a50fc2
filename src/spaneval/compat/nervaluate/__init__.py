"""nervaluate's API. Put `spaneval.compat.` before `nervaluate` in an import; every name imports from here too."""

from spaneval.compat.nervaluate.entities import Entity, EvaluationIndices, EvaluationResult
from spaneval.compat.nervaluate.evaluator import Evaluator
from spaneval.compat.nervaluate.loaders import ConllLoader, DataLoader, DictLoader, ListLoader
from spaneval.compat.nervaluate.strategies import (
    EntityTypeEvaluation,
    EvaluationStrategy,
    ExactEvaluation,
    PartialEvaluation,
    StrictEvaluation,
)
from spaneval.compat.nervaluate.utils import (
    clean_entities,
    collect_named_entities,
    conll_to_spans,
    find_overlap,
    list_to_spans,
    split_list,
)

__all__ = [
    "ConllLoader",
    "DataLoader",
    "DictLoader",
    "Entity",
    "EntityTypeEvaluation",
    "EvaluationIndices",
    "EvaluationResult",
    "EvaluationStrategy",
    "Evaluator",
    "ExactEvaluation",
    "ListLoader",
    "PartialEvaluation",
    "StrictEvaluation",
    "clean_entities",
    "collect_named_entities",
    "conll_to_spans",
    "find_overlap",
    "list_to_spans",
    "split_list",
]
