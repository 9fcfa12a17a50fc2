"""Scores for span extraction: NER, PII redaction and LLM extractors."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import _spaneval_hook
from spaneval._version import __version__
from spaneval.adapters.inputs import to_documents, to_entities
from spaneval.core.counts import Metrics
from spaneval.core.entity import Entity
from spaneval.core.exceptions import SpanEvalError, SpanEvalWarning
from spaneval.goals import Goal
from spaneval.results import Results, evaluate
from spaneval.tally import Tally

if TYPE_CHECKING:
    from spaneval.comparison import compare
    from spaneval.formats import read, write

__all__ = [
    "Entity",
    "Goal",
    "Metrics",
    "Results",
    "SpanEvalError",
    "SpanEvalWarning",
    "Tally",
    "__version__",
    "compare",
    "evaluate",
    "read",
    "to_documents",
    "to_entities",
    "write",
]

# These load on first use, to keep `import spaneval` quick.
_LAZY = {"compare": "spaneval.comparison", "read": "spaneval.formats", "write": "spaneval.formats"}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'spaneval' has no attribute {name!r}")
    return getattr(import_module(_LAZY[name]), name)


def __dir__() -> list[str]:
    return __all__


_spaneval_hook.install()
