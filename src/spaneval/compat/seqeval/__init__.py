"""seqeval's functions. Put `spaneval.compat.` before `seqeval` in an import; every name imports from here too."""

from spaneval.compat.seqeval import metrics, scheme
from spaneval.compat.seqeval.hub import hub_metric
from spaneval.compat.seqeval.metrics.sequence_labeling import (
    accuracy_score,
    classification_report,
    f1_score,
    get_entities,
    performance_measure,
    precision_recall_fscore_support,
    precision_score,
    recall_score,
)
from spaneval.compat.seqeval.scheme import BILOU, IOB1, IOB2, IOBES, IOE1, IOE2, Entities, Entity, Tokens, auto_detect

__all__ = [
    "BILOU",
    "IOB1",
    "IOB2",
    "IOBES",
    "IOE1",
    "IOE2",
    "Entities",
    "Entity",
    "Tokens",
    "accuracy_score",
    "auto_detect",
    "classification_report",
    "f1_score",
    "get_entities",
    "hub_metric",
    "metrics",
    "performance_measure",
    "precision_recall_fscore_support",
    "precision_score",
    "recall_score",
    "scheme",
]
