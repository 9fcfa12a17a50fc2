"""The names of `classifai.evaluation`."""

from spaneval.compat.classifai.evaluation.main import (
    Evaluation,
    EvaluationError,
    InvalidMetricError,
    MetricType,
    parse_metrics,
)
from spaneval.compat.classifai.evaluation.metrics import Metric, MetricResult

__all__ = [
    "Evaluation",
    "EvaluationError",
    "InvalidMetricError",
    "Metric",
    "MetricResult",
    "MetricType",
    "parse_metrics",
]
