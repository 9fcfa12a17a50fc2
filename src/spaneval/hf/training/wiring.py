"""One line that wires the metrics and the callback into a Trainer."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from spaneval.adapters.options import label_names
from spaneval.core.counts import SCORE_NAMES
from spaneval.core.exceptions import SpanEvalError, warn
from spaneval.hf.training.callback import SpanEvalCallback
from spaneval.hf.training.data_columns import MANIFEST, TAGS, Columns, by_name
from spaneval.hf.training.eval_set import EvalSet
from spaneval.hf.training.scorer import are_names
from spaneval.hf.training.span_metrics import SpanMetrics
from spaneval.support.extras import needs_extra

with needs_extra("train"):
    from transformers import EvalPrediction


def attach(trainer: Any, labels: Any = None, **options: Any) -> SpanMetrics:
    """Give a Trainer span metrics and their report, for whichever data set it evaluates or predicts on.

    A data set that has its gold is scored in characters, and any other in words. A `compute_metrics` that the Trainer
    already has gets what it got before, and its keys win. If it has none, evaluation keeps only ids of the logits.

    Args:
        trainer: A `Trainer` for token classification.
        labels: The model's names for its ids. By default its `id2label`, or else the data set's own.
        **options: Those of `SpanMetrics`.
    """
    if not hasattr(trainer, "callback_handler"):
        raise SpanEvalError(f"expected a Trainer, got {type(trainer).__name__}. Call attach(trainer) once it is made.")
    if isinstance(earlier := getattr(trainer.evaluate, "__self__", None), _Wiring):
        earlier.detach()
    if isinstance(trainer.compute_metrics, SpanMetrics):
        if labels is not None or options:
            raise SpanEvalError("this Trainer has a SpanMetrics already. Give the options to it, or to attach() alone.")
        metrics = trainer.compute_metrics
    else:
        tokenizer = trainer.processing_class or getattr(trainer.data_collator, "tokenizer", None)
        options.setdefault("tokenizer", tokenizer)
        metrics = SpanMetrics(_labels(trainer) if labels is None else labels, **options)
    _check_training_labels(trainer, metrics.scorer.labels)
    _check_best_model_key(trainer, metrics)
    _Wiring(trainer, metrics).attach()
    return metrics


class _Wiring:
    """Stands in for a Trainer's `evaluate`, `predict` and `compute_metrics`.

    The Trainer tells its metrics nothing of the data set in hand, so this notes it on the way in.
    """

    def __init__(self, trainer: Any, metrics: SpanMetrics) -> None:
        self._trainer, self._metrics, self._scorer = trainer, metrics, metrics.scorer
        names = ("evaluate", "predict", "compute_metrics", "preprocess_logits_for_metrics")
        self._original = {name: getattr(trainer, name) for name in names}
        self._theirs = None if trainer.compute_metrics is metrics else trainer.compute_metrics
        self._they_take_inputs = self._is_optional = False
        self._sets: dict[str | None, EvalSet] = {own.name: own for own in metrics.scorer.eval_sets}
        for name, dataset in by_name(trainer.eval_dataset).items():
            eval_set = self._eval_set(dataset, name)
            if eval_set.has_gold:
                eval_set.content()  # so that its faults show before training

    def attach(self) -> None:
        trainer = self._trainer
        trainer.evaluate, trainer.predict, trainer.compute_metrics = self.evaluate, self.predict, self.compute_metrics
        if not (self._theirs or trainer.preprocess_logits_for_metrics):
            trainer.preprocess_logits_for_metrics = self._metrics.preprocess_logits_for_metrics
        trainer.remove_callback(SpanEvalCallback)
        callback = SpanEvalCallback(self._metrics)
        callback.eval_sets = [eval_set for eval_set in self._sets.values() if eval_set.has_gold]
        trainer.add_callback(callback)

    def detach(self) -> None:
        """Put back what was replaced, unless the user has replaced it since."""
        for name, original in self._original.items():
            if getattr(getattr(self._trainer, name), "__self__", None) in (self, self._metrics):
                setattr(self._trainer, name, original)

    def evaluate(self, eval_dataset: Any = None, *args: Any, **kwargs: Any) -> Any:
        name = eval_dataset if isinstance(eval_dataset, str) else None
        dataset = self._trainer.eval_dataset if eval_dataset is None or name else eval_dataset
        # For a dict, the Trainer calls `evaluate` again with each name.
        with self._scoring(dataset[name] if name else dataset, name):
            return self._original["evaluate"](eval_dataset, *args, **kwargs)

    def predict(self, test_dataset: Any, *args: Any, **kwargs: Any) -> Any:
        # Whoever calls this wants the logits themselves.
        trainer, while_evaluating = self._trainer, self._trainer.preprocess_logits_for_metrics
        if while_evaluating == self._metrics.preprocess_logits_for_metrics:
            trainer.preprocess_logits_for_metrics = self._original["preprocess_logits_for_metrics"]
        try:
            with self._scoring(test_dataset, None, is_optional=True):
                return self._original["predict"](test_dataset, *args, **kwargs)
        finally:
            trainer.preprocess_logits_for_metrics = while_evaluating

    def compute_metrics(self, seen: Any, **batch_arguments: bool) -> dict[str, Any]:
        try:
            ours = self._metrics(seen, **batch_arguments)
        except SpanEvalError as error:
            if not self._is_optional:
                raise
            warn(f"the predictions are returned without span scores: {error}")
            ours = {}
        if not self._theirs:
            return ours
        if not self._they_take_inputs:  # which would break their `logits, labels = seen`
            seen = EvalPrediction(seen.predictions, seen.label_ids, losses=seen.losses)
        theirs = self._theirs(seen, **batch_arguments) or {}
        # The Trainer prefixes the keys that have no prefix yet, which would put ours on top of theirs.
        return {key: value for key, value in ours.items() if f"eval_{key}" not in theirs} | dict(theirs)

    @contextmanager
    def _scoring(self, dataset: Any, name: str | None, *, is_optional: bool = False) -> Iterator[None]:
        """`is_optional` where the caller is after the logits, which a failure to score must not lose."""
        if dataset is None or isinstance(dataset, Mapping):
            yield
            return
        args, callbacks, scorer = self._trainer.args, self._trainer.callback_handler, self._scorer
        # A callback may predict on a sample in the middle of an evaluation, which must then go on as it was.
        outer = args.include_for_metrics, scorer.current, self._is_optional
        outer_run = (scorer.results, scorer.n_rows, callbacks.eval_dataloader) if scorer.current else None
        if not scorer.current:
            self._they_take_inputs = "inputs" in args.include_for_metrics
        scorer.current, scorer.batches, self._is_optional = self._eval_set(dataset, name), [], is_optional
        if scorer.candidates():  # only for now, since other Trainers may share these arguments
            args.include_for_metrics = [*args.include_for_metrics, "inputs"]
        try:
            yield
        finally:
            args.include_for_metrics, scorer.current, self._is_optional = outer
            if outer_run:
                scorer.results, scorer.n_rows, callbacks.eval_dataloader = outer_run

    def _eval_set(self, dataset: Any, name: str | None) -> EvalSet:
        for known in self._sets.values():
            if known.columns.dataset is dataset:
                return known
        self._sets[name] = self._scorer.eval_set(dataset, name)
        return self._sets[name]


def _labels(trainer: Any) -> Mapping[int, str]:
    own = label_names(getattr(getattr(trainer.model, "config", None), "id2label", None))
    datasets = [*by_name(trainer.train_dataset).values(), *by_name(trainer.eval_dataset).values()]
    found = [own, *map(_stated_names, datasets)]
    return next(filter(are_names, found), own)


def _stated_names(dataset: Any) -> Mapping[int, str]:
    columns = Columns(dataset)
    return columns.label_names or columns.class_names(TAGS)


def _check_training_labels(trainer: Any, labels: Mapping[int, str]) -> None:
    trained_on = Columns(trainer.train_dataset).class_names(MANIFEST)
    if trained_on and trained_on != labels:
        warn(
            f"the training set was labelled with {list(trained_on.values())}, but predictions will be read as "
            f"{list(labels.values())}. Give the model and tokenize_spans() the same `labels`."
        )


def _check_best_model_key(trainer: Any, metrics: SpanMetrics) -> None:
    """Refuse now what the Trainer would only at its first checkpoint."""
    key = trainer.args.metric_for_best_model
    if key and trainer.compute_metrics in (None, metrics) and not isinstance(trainer.eval_dataset, Mapping):
        key, strategies = (
            key.removeprefix("eval_"),
            tuple(f"{strategy.name}_" for strategy in metrics.scorer.strategies),
        )
        if key == "score" and not metrics.scorer.goals:
            raise SpanEvalError("metric_for_best_model is 'score', which only `goals` give. Pass them, or choose 'f1'.")
        overall = {"macro_f1", *(prefix + name for prefix in ("", *strategies) for name in SCORE_NAMES)}
        if (
            key.endswith(SCORE_NAMES)
            and key not in overall
            and not (metrics.scorer.per_type and key.startswith(strategies))
        ):
            cure = "Turn `per_type` on, or choose" if key.startswith(strategies) else "Choose, say,"
            raise SpanEvalError(f"metric_for_best_model is {key!r}, which is not among the scores. {cure} 'f1'.")
