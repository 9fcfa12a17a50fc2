"""Scores for span extraction: NER, PII redaction and LLM extractors."""

from typing import TYPE_CHECKING

import _spaneval_hook
from spaneval._version import __version__
from spaneval.adapters.inputs import to_documents, to_entities
from spaneval.core.counts import Metrics
from spaneval.core.entity import Entity
from spaneval.core.exceptions import SpanEvalError, SpanEvalWarning
from spaneval.results import Results, evaluate
from spaneval.scoring.goals import Goal
from spaneval.scoring.shares import documents_needed
from spaneval.support.lazy import lazy_exports
from spaneval.tally import Tally

if TYPE_CHECKING:
    from spaneval.comparison import Comparison, compare
    from spaneval.formats.writer import write
    from spaneval.reading import read

__all__ = [
    "Comparison",
    "Entity",
    "Goal",
    "Metrics",
    "Results",
    "SpanEvalError",
    "SpanEvalWarning",
    "Tally",
    "__version__",
    "compare",
    "documents_needed",
    "evaluate",
    "read",
    "to_documents",
    "to_entities",
    "write",
]

__getattr__, __dir__ = lazy_exports(
    __name__, Comparison=".comparison", compare=".comparison", read=".reading", write=".formats.writer"
)

_spaneval_hook.install()
