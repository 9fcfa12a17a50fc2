"""A `compute_metrics` for the Trainer."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from spaneval.adapters.documents import Documents
from spaneval.adapters.inputs import LENIENT
from spaneval.adapters.labels import label_names
from spaneval.adapters.tag_column import SKIPPED, TagColumn
from spaneval.adapters.tag_decoder import split_tag
from spaneval.adapters.token_predictions.votes import AGGREGATIONS, Votes, check_logits
from spaneval.adapters.tokenized import Tokenized
from spaneval.census import warn_of_mistyped
from spaneval.core.exceptions import SpanEvalError, check_choice, shown, warn
from spaneval.corpus import prepare
from spaneval.goals import GoalsLike, goals_by_type
from spaneval.hf.training.batches import Batch, batches_of, joined
from spaneval.hf.training.data_columns import Columns, by_name
from spaneval.hf.training.eval_set import Content, EvalSet
from spaneval.hf.training.row_matching import ASK_FOR_INPUTS, Rows, find_rows
from spaneval.options import Options
from spaneval.results import Results
from spaneval.strategy_names import StrategyLike, as_strategies

MAX_MISNAMED_SHARE = 0.1


class SpanMetrics:
    """Pass it to the Trainer as `compute_metrics`. It gives the flat dict of `Results.to_dict`, and `accuracy`.

    Args:
        labels: The model's names for its ids: a list, an `id2label` mapping or a `ClassLabel`.
        dataset: The tokenised evaluation set, or a dict of them. Predictions are then scored in characters against
            its original gold, so truncated entities count as missed. Without it they are scored in words against the
            label ids, as seqeval does.
        strategies: As in `Results.to_dict`, like `goals`, `per_type`, `counts` and `require_all_types`.
        aggregation: As in `from_token_predictions`. By default, what `tokenize_spans` was given, or else "first".
        tokenizer: The one that made `dataset`, for a set of `tokens` whose labels do not show where words begin.
        **options: Those of `spaneval.evaluate`, such as `ignore_types` or `repair`.

    Attributes:
        results: The `Results` of the latest evaluation, for its errors and reports.
    """

    def __init__(
        self,
        labels: Any,
        dataset: Any = None,
        *,
        strategies: StrategyLike | Iterable[StrategyLike] | None = None,
        goals: GoalsLike | None = None,
        per_type: bool = False,
        counts: bool = False,
        require_all_types: bool = True,
        aggregation: str | None = None,
        tokenizer: Any = None,
        **options: Any,
    ) -> None:
        self._labels = label_names(labels)
        if not are_names(self._labels):
            raise SpanEvalError(
                f"labels={shown(labels)} names no tags. Pass them in order of id, as in ['O', 'B-PER', 'I-PER'], or "
                "give the model an `id2label`."
            )
        if aggregation is not None:
            check_choice("aggregation", aggregation, AGGREGATIONS)
        self._strategies, self._goals = as_strategies(strategies), None if goals is None else goals_by_type(goals)
        self._per_type, self._counts, self._require_all_types = per_type, counts, require_all_types
        self._aggregation, self._tokenizer, self._options = aggregation, tokenizer, Options.of(options, SpanMetrics)

        self._warn_of_mistyped_goals()

        self._sets = [self._eval_set(split, name) for name, split in by_name(dataset).items()]
        for eval_set in self._sets:
            # Faults should show before training, but a large training split is seldom evaluated.
            if eval_set.name != "train" or len(self._sets) == 1:
                eval_set.content()
        self._current: EvalSet | None = None  # the set being evaluated, where `attach` has said which
        self._batches: list[Batch] = []
        self._n_rows = 0  # in the latest evaluation
        self.results: Results | None = None

    def __call__(self, eval_prediction: Any, compute_result: bool = True) -> dict[str, float]:
        """Score an `EvalPrediction`. Under `batch_eval_metrics`, batches are kept until `compute_result`."""
        if hasattr(eval_prediction, "label_ids"):
            predictions, label_ids = eval_prediction.predictions, eval_prediction.label_ids
        else:
            predictions, label_ids = eval_prediction
        if hasattr(label_ids, "detach"):
            predictions = self.preprocess_logits_for_metrics(predictions)
        earlier, self._batches = self._batches, []
        earlier += batches_of(predictions, label_ids, getattr(eval_prediction, "inputs", None))
        if not compute_result:
            self._batches = earlier
            return {}
        return self._score(*joined(earlier, self._labels))

    def preprocess_logits_for_metrics(self, logits: Any, labels: Any = None) -> Any:
        """Pass this to the Trainer too. It keeps an id for each token, and not its logits.

        The aggregation "max" also keeps a confidence, and "average" needs the logits themselves.
        """
        outputs, logits = logits, logits[0] if isinstance(logits, tuple | list) else logits
        aggregations = {eval_set.aggregation for eval_set in self._candidates()}
        if logits.ndim != 3:
            return outputs
        check_logits(tuple(logits.shape[2:]), self._labels)
        if "average" in aggregations:
            return logits
        top, ids = logits.max(dim=2)
        ids = ids.masked_fill(top == SKIPPED, SKIPPED)  # where the batches of several processes were made equally wide
        return (ids, logits.float().softmax(dim=2).amax(dim=2)) if "max" in aggregations else ids

    def _warn_of_mistyped_goals(self) -> None:
        """Before training, and not at its first evaluation."""
        tags = [split_tag(name) for name in self._labels.values() if name[:2] in ("B-", "I-")]
        types = {self._options.scored_name(tag[1], self._options.label_map) for tag in tags if tag}
        warn_of_mistyped("a goal", self._goals or (), list(filter(None, types)))

    def _check_label_ids(self, eval_set: EvalSet) -> None:
        """Before training: a model that learnt this set's label ids perfectly should find its true types."""
        content = eval_set.content()
        ids = TagColumn.from_ids(content.rows.labels, content.rows.bounds).named(self._labels)
        try:
            learnt = Votes(ids.codes, ids.names, ids.bounds).documents(content.words, ids.bounds[:-1], "first", LENIENT)
        except SpanEvalError:  # the model lacks some of these labels, so it is trained on others
            return
        pairs = prepare(content.gold, learnt, None, self._options).pairs
        n_wrong = len(np.setdiff1d(pairs.pred_index, pairs.pred_index[pairs.same_type]))
        n_stray = len(pairs.pred) - len(np.unique(pairs.pred_index))
        if n_wrong + n_stray > MAX_MISNAMED_SHARE * len(pairs.pred):
            warn(
                f"read as {shown(list(self._labels.values()), 200)}, the evaluation set's label ids give "
                f"{n_wrong + n_stray:,} of {len(pairs.pred):,} entities another type than its gold has. If the "
                "training set is labelled alike, every score will be too low. Give the model's id2label, `labels` and "
                "any ClassLabel the numbering that the rows really have."
            )

    def _score(self, rows: Rows, votes: Votes) -> dict[str, float]:
        at = rows.labelled
        bounds = at.searchsorted(rows.bounds)
        predicted = TagColumn(votes.codes(at), votes.names, bounds)
        if candidates := self._candidates():
            content, pred = self._in_characters(candidates, rows, votes)
            true, labelled = content.gold, TagColumn.from_ids(rows.labels[at], bounds).named(content.label_names)
        else:
            if self._aggregation not in (None, "first"):
                raise SpanEvalError(f"aggregation={self._aggregation!r} needs a `dataset` that has its gold.")
            names = self._current and self._current.columns.label_names
            labelled = TagColumn.from_ids(rows.labels[at], bounds).named(names or self._labels)
            true, pred = self._in_words(labelled, "gold"), self._in_words(predicted, "predictions")

        results = Results(prepare(true, pred, None, self._options))
        results._warned_of_long_predictions = bool(self.results and self.results._warned_of_long_predictions)
        self.results, self._n_rows = results, len(rows)
        return self._figures(self._per_type, self._counts) | {"accuracy": _accuracy(labelled, predicted)}

    def _figures(self, per_type: bool, counts: bool) -> dict[str, float]:
        assert self.results
        return self.results.to_dict(
            self._strategies, per_type, counts, self._goals, require_all_types=self._require_all_types
        )

    def _in_words(self, tags: TagColumn, side: str) -> Documents:
        try:
            return Documents.on_tokens(Tokenized.from_layers([tags], self._options.decoding))
        except SpanEvalError as error:
            raise SpanEvalError(error.problem, side, error.document, error.entity) from None

    def _in_characters(self, candidates: Sequence[EvalSet], rows: Rows, votes: Votes) -> tuple[Content, Documents]:
        """The data set that these rows are from, and the predictions for its documents."""
        found, failures = [], []
        for eval_set in [own for own in candidates if len(own.columns) == len(rows)] or candidates[:1]:
            content = eval_set.content()
            try:
                starts = find_rows(content.rows, rows, votes)
            except SpanEvalError as error:
                failures.append(f"data set {eval_set.name!r}: {error}" if eval_set.name else str(error))
                continue
            pred = votes.documents(content.words, starts, eval_set.aggregation, self._options.decoding)
            found.append((eval_set, pred))
        if not found:
            raise SpanEvalError("\n".join(failures))
        (first, pred), *others = found
        if any((other.content().gold, other_pred) != (first.content().gold, pred) for other, other_pred in others):
            names = " and ".join(repr(eval_set.name) for eval_set, _ in found)
            cure = ASK_FOR_INPUTS if rows.inputs is None else "Use attach(trainer), which knows the one in hand."
            raise SpanEvalError(f"the Trainer's rows fit the data sets {names}, whose gold differs. {cure}")
        return first.content(), pred

    def _candidates(self) -> Sequence[EvalSet]:
        """The data sets whose gold the rows in hand may be scored against. With none, words are scored."""
        return [self._current] if self._current and self._current.has_gold else self._sets

    def _eval_set(self, dataset: Any, name: str | None = None) -> EvalSet:
        return EvalSet(Columns(dataset), name, self._labels, self._aggregation, self._options.decoding, self._tokenizer)


def are_names(labels: Mapping[int, str]) -> bool:
    """Whether these are real names, and not the LABEL_0 and so on of a model that was given none."""
    return not all(re.fullmatch(r"LABEL_\d+", name) for name in labels.values())


def _accuracy(true: TagColumn, pred: TagColumn) -> float:
    """The share of labelled tokens whose tag is right. The two sides may number their tags differently."""
    code_of = {name: code for code, name in enumerate(true.names)}
    as_true = np.array([code_of.get(name, -1) for name in pred.names])
    return int(np.count_nonzero(as_true[pred.codes] == true.codes)) / max(len(true.codes), 1)
