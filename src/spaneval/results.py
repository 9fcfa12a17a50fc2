"""The front door: `evaluate` and the `Results` that it gives."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from spaneval.census import Census
from spaneval.core.counts import INCORRECT, MISSED, SPURIOUS, Counts
from spaneval.core.exceptions import warn
from spaneval.corpus import Corpus, prepare
from spaneval.options import Options
from spaneval.scores import Scores
from spaneval.scoring import TOUCHING, Scorer
from spaneval.strategies import Strategy
from spaneval.strategy_names import NAMED, StrategyLike, as_strategy


def evaluate(
    true_entities: Any,
    pred_entities: Any,
    ignore_types: Iterable[str] | None = None,
    ignore_all_types_but: Iterable[str] | None = None,
    warn_on_overlapping_preds: bool = True,
    *,
    texts: Any = None,
    label_map: Mapping[str, str | None] | None = None,
    true_label_map: Mapping[str, str | None] | None = None,
    matching: str | None = None,
    labels: Any = None,
    scheme: str | None = None,
    repair: str = "conlleval",
    pair_by: str | None = None,
    common_only: bool = False,
) -> "Results":
    """Pair predictions with the gold once; the result scores them under any strategy.

    >>> evaluate([("PER", 0, 4), ("LOC", 9, 13)], [("PER", 0, 4)]).metrics("strict").recall
    0.5

    Args:
        true_entities: One document's spans or a list of documents: entities, dicts, tuples, tags, columns, or what
            an adapter or `read` returns. A flat `[]` is one empty document.
        pred_entities: The same for the predictions.
        ignore_types: Types to leave out on both sides.
        ignore_all_types_but: The only types to score.
        warn_on_overlapping_preds: Whether `matching="spaneval-0.2"` says so when it drops predictions.
        texts: Each document's text. Spans are checked against it, and `fully_covered` needs it.
        label_map: New names for predicted types, applied before the filters. None drops a type.
        true_label_map: The same for true types.
        matching: "one_to_one" or "many_to_many" in place of each strategy's own; "nervaluate" or "spaneval-0.2" to
            reproduce those tools.
        labels: The names of integer ids: a list, an `id2label` mapping or a `ClassLabel`.
        scheme: The scheme that `repair` holds tags to, IOB2 unless named.
        repair: What becomes of runs of tags that break the scheme: "conlleval" keeps, "discard" drops and "error"
            refuses them.
        pair_by: "id", "text" or "position". By default documents pair by id where both sides have ids.
        common_only: Score only the documents that both sides have, where they pair by id or text.
    """
    options = Options(
        ignore_types,
        ignore_all_types_but,
        warn_on_overlapping_preds,
        label_map,
        true_label_map,
        matching,
        labels,
        scheme,
        repair,
        pair_by,
        common_only,
    )
    return Results(prepare(true_entities, pred_entities, texts, options))


class Results(Scores):
    """A paired corpus. Each strategy is counted when it is first asked for."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._scorer = Scorer(corpus.pairs, corpus.options.matching)
        for concern in corpus.census.concerns(corpus.options):
            warn(concern)

    def _raw_counts(self, strategy: Strategy) -> Counts:
        return self._scorer.counts(strategy)

    @property
    def _census(self) -> Census:
        return self._corpus.census

    @property
    def _settings(self) -> dict[str, str]:
        return self._corpus.input_settings | self._corpus.options.settings

    @property
    def missed_docs(self) -> list[int]:
        """The indices of the documents with a true entity that no prediction touches."""
        return self._documents_with(MISSED, TOUCHING)

    @property
    def spurious_docs(self) -> list[int]:
        """The indices of the documents with a prediction that touches no true entity."""
        return self._documents_with(SPURIOUS, TOUCHING)

    def incorrect_docs(self, strategy: StrategyLike = "strict") -> list[int]:
        """The indices of the documents with a true entity that is paired but does not get full credit."""
        return self._documents_with(INCORRECT, as_strategy(strategy))

    def _documents_with(self, column: int, strategy: Strategy) -> list[int]:
        return np.flatnonzero(self._scorer.ledger(strategy).by_document(self.n_documents)[:, column]).tolist()

    def __repr__(self) -> str:
        pairs, strict = self._scorer.pairs, self.metrics(NAMED["strict"])
        return (
            f"Results({self.n_documents:,} documents, {len(pairs.true):,} true and {len(pairs.pred):,} predicted "
            f"entities, strict F1 {strict.f1:.3f})"
        )
