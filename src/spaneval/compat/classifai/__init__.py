"""classifai's evaluation of vector stores. Put `spaneval.compat.` before `classifai.evaluation` in an import."""

from spaneval.compat.classifai.evaluation.main import (
    Evaluation,
    EvaluationError,
    InvalidMetricError,
    MetricType,
    parse_metrics,
)
from spaneval.compat.classifai.evaluation.metrics import (
    ClassificationAccuracy,
    ClassificationMacroF1,
    ClassificationMacroPrecision,
    ClassificationMacroRecall,
    Metric,
    MetricResult,
)
from spaneval.compat.classifai.exceptions import ClassifaiError

__all__ = [
    "ClassifaiError",
    "ClassificationAccuracy",
    "ClassificationMacroF1",
    "ClassificationMacroPrecision",
    "ClassificationMacroRecall",
    "Evaluation",
    "EvaluationError",
    "InvalidMetricError",
    "Metric",
    "MetricResult",
    "MetricType",
    "parse_metrics",
]
