"""The objective of `Trainer.hyperparameter_search`, whose default would minimise the sum of all our scores."""

from collections.abc import Mapping
from functools import partial
from statistics import mean
from typing import Any


def default_objective(args: Any, eval_dataset: Any, direction: str | None) -> dict[str, Any]:
    """The best model's metric, or else F1, where that goes in the user's `direction`. Only the loss is minimised."""
    key = args.metric_for_best_model
    natural = "maximize" if args.greater_is_better or not key else "minimize"
    direction = direction or natural
    if key and direction == natural:
        keys = [key if key.startswith("eval_") else f"eval_{key}"]
    else:
        prefixes = [f"eval_{name}" for name in eval_dataset] if isinstance(eval_dataset, Mapping) else ["eval"]
        keys = [f"{prefix}_{'f1' if direction == 'maximize' else 'loss'}" for prefix in prefixes]
    return {"compute_objective": partial(_mean_of, keys), "direction": direction}


def _mean_of(keys: list[str], metrics: Mapping[str, float]) -> float:
    return mean(metrics[key] for key in keys)
