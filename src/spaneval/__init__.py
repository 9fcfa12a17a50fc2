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
    from spaneval.gold.agreement import agreement
    from spaneval.gold.audit import audit
    from spaneval.plotting import plot
    from spaneval.reading import read
    from spaneval.runs import RunComparison, compare_runs

__all__ = [
    "Comparison",
    "Entity",
    "Goal",
    "Metrics",
    "Results",
    "RunComparison",
    "SpanEvalError",
    "SpanEvalWarning",
    "Tally",
    "__version__",
    "agreement",
    "audit",
    "compare",
    "compare_runs",
    "documents_needed",
    "evaluate",
    "plot",
    "read",
    "to_documents",
    "to_entities",
    "write",
]

__getattr__, __dir__ = lazy_exports(
    __name__,
    Comparison=".comparison",
    compare=".comparison",
    read=".reading",
    write=".formats.writer",
    RunComparison=".runs",
    compare_runs=".runs",
    agreement=".gold.agreement",
    audit=".gold.audit",
    plot=".plotting",
)

_spaneval_hook.install()
