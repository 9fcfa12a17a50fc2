"""How far several annotators agree, where they differ, and what most of them chose."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations, permutations
from typing import TYPE_CHECKING, Any

import numpy as np

from spaneval.adapters.documents import Documents
from spaneval.adapters.inputs import to_documents
from spaneval.analysis.errors import as_frame, error_columns
from spaneval.analysis.scored import ScoredCorpus
from spaneval.core.attributes import comparable
from spaneval.core.counts import metrics_of
from spaneval.core.entity import Entity
from spaneval.core.exceptions import SpanEvalError, about_system, name_repr
from spaneval.corpus import prepare
from spaneval.corpus.options import Options
from spaneval.corpus.sides import read_gold
from spaneval.corpus.statistics import CorpusStats
from spaneval.corpus.warnings import check_attributes
from spaneval.reports.printable import Printable
from spaneval.reports.scores import OVERALL
from spaneval.reports.table import Cell, Table
from spaneval.scoring.names import as_single_strategy
from spaneval.strategies import Strategy

if TYPE_CHECKING:
    import pandas as pd


def agreement(
    annotators: Mapping[str, Any], strategy: Strategy | str = "strict", *, texts: Any = None, **options: Any
) -> "Agreement":
    """The F1 of each pair of annotators, on the documents that both have.

    Documents pair by id, or else by text, or else by position. Each of a pair is the gold in turn, and the two F1 are
    averaged.

    >>> agreement({"ann": [[("PER", 0, 4), ("LOC", 9, 13)]], "bo": [[("PER", 0, 4), ("ORG", 9, 13)]]}).mean_f1
    0.5

    Args:
        annotators: Each one's documents, by name, in any form that `evaluate` takes.
        strategy: What counts as agreeing.
        texts: Each document's text, where all have annotated the same ones.
        **options: Those of `evaluate`. A label map applies to everyone.
    """
    if not isinstance(annotators, Mapping) or len(annotators) < 2:
        found = name_repr(list(annotators)) if isinstance(annotators, Mapping) else f"a {type(annotators).__name__}"
        raise SpanEvalError(f"agreement needs the documents of two or more annotators, by name. It got {found}.")
    checked, sides = Options.of(options, agreement), {}
    for name, side in annotators.items():
        with about_system(name):
            sides[str(name)] = read_gold(side, texts, checked)
    label_map = {**(checked.true_label_map or {}), **(checked.label_map or {})} or None
    shared = replace(checked, label_map=label_map, true_label_map=label_map, pair_by="position", min_score=None)
    return Agreement(
        sides, _numbered(sides, checked.pair_by), shared.strategies(as_single_strategy(strategy))[0], shared
    )


class Agreement(Printable):
    """What `agreement` gives."""

    def __init__(
        self, sides: dict[str, Documents], numbers: dict[str, list[int]], strategy: Strategy, options: Options
    ) -> None:
        self._sides, self._numbers, self._strategy, self._options = sides, numbers, strategy, options
        self._common: dict[tuple[str, str], list[int]] = {}
        self._scored: dict[tuple[str, str], ScoredCorpus] = {}
        for pair in permutations(sides, 2):
            self._common[pair] = common = sorted(set(numbers[pair[0]]) & set(numbers[pair[1]]))
            if common:
                with about_system(" and ".join(sorted(pair))):
                    true, other = (self._part(name, common) for name in pair)
                    self._scored[pair] = ScoredCorpus(prepare(true, other, None, options))
        if not self._scored:
            raise SpanEvalError(
                "no two annotators have a document in common. If their ids differ, set `pair_by='text'`."
            )
        check_attributes(sum((own.stats for own in self._scored.values()), CorpusStats()), options)
        self._f1 = {pair: self._f1_of(pair) for pair in combinations(sides, 2)}

    @property
    def mean_f1(self) -> float:
        """Over the pairs that have something to agree on."""
        return _mean_and_sd(self._values(None))[0]

    @property
    def sd_f1(self) -> float:
        """The standard deviation over the same pairs. It is NaN for a single one."""
        return _mean_and_sd(self._values(None))[1]

    def to_pandas(self) -> "pd.DataFrame":
        """A row for each pair: the number of `documents` that both have, and their `f1`."""
        import pandas as pd

        rows = [(*pair, len(self._common[pair]), f1.get(None, np.nan)) for pair, f1 in self._f1.items()]
        return pd.DataFrame(rows, columns=["first", "second", "documents", "f1"])

    def by_type(self) -> "pd.DataFrame":
        """For each type: the number of `pairs` of which someone used it, and their `mean_f1` and `sd_f1`."""
        import pandas as pd

        rows = [(name, len(self._values(name)), *_mean_and_sd(self._values(name))) for name in self._types]
        return pd.DataFrame(rows, columns=["entity_type", "pairs", "mean_f1", "sd_f1"]).set_index("entity_type")

    def disagreements(self, *, show_text: bool | None = None) -> "pd.DataFrame":
        """A row for each annotation that is not fully agreed on, in its context, with who chose it and who did not."""
        chosen_by: dict[Hashable, set[str]] = defaultdict(set)
        contested: dict[Hashable, dict[str, Any]] = {}
        for pair, scored in self._scored.items():
            for key, row in self._annotations(scored, self._common[pair], show_text):
                chosen_by[key].add(pair[0])
                if row["outcome"] != "correct":
                    contested.setdefault(key, row)
        did = {name: set(own) for name, own in self._numbers.items()}
        columns: dict[str, list[Any]] = {
            name: []
            for name in ("document", "id", "type", "start", "end", "text", "chosen_by", "not_chosen_by", "context")
        }
        for key, row in sorted(contested.items(), key=lambda item: (item[1]["document"], item[1]["true_start"] or 0)):
            row["chosen_by"] = sorted(chosen_by[key])
            row["not_chosen_by"] = sorted(
                name for name in did if row["document"] in did[name] and name not in chosen_by[key]
            )
            for name, values in columns.items():
                values.append(row[name] if name in row else row[f"true_{name}"])
        return as_frame(columns)

    def majority(self) -> Documents:
        """Each document with the entities that more than half of its annotators marked alike. `write` saves them."""
        if not self._options.scores_spans:
            raise SpanEvalError("a vote is on entities and their places. Leave `match_on` and `target` out.")
        votes: dict[int, list[dict[Hashable, Entity]]] = defaultdict(list)
        texts: dict[int, Any] = {}
        ids: dict[int, Any] = {}
        for name, side in self._sides.items():
            for doc, (number, entities) in enumerate(zip(self._numbers[name], side, strict=True)):
                votes[number].append(dict(filter(None, map(self._ballot, entities))))
                texts |= {number: side.texts[doc]} if side.texts else {}
                ids |= {number: side.ids[doc]} if side.ids else {}
        documents = [_elected(votes[number]) for number in range(len(votes))]
        known = [
            [own[number] for number in range(len(votes))] if len(own) == len(votes) else None for own in (texts, ids)
        ]
        return replace(
            to_documents(documents, texts=known[0], ids=known[1]), unit=next(iter(self._sides.values())).unit
        )

    def render(self, format: str = "text") -> str:
        """The table of pairs and that of types, as "text", "markdown", "latex" or "html"."""
        pairs: list[list[Cell]] = [
            [*pair, len(self._common[pair]), _percent(f1.get(None))] for pair, f1 in self._f1.items()
        ]
        types: list[list[Cell]] = [
            [
                OVERALL if name is None else name,
                len(self._values(name)),
                *map(_percent, _mean_and_sd(self._values(name))),
            ]
            for name in (None, *self._types)
        ]
        signature = next(iter(self._scored.values())).signature(self._strategy).replace("|pair_by:position", "")
        tables = [
            Table(["Annotator", "With", "Documents", "F1 (%)"], pairs, text_columns=2),
            Table(["Entity Type", "Pairs", "Mean F1 (%)", "SD"], types, notes=[f"Signature: {signature}"]),
        ]
        return "\n\n".join(table.render(format) for table in tables)

    @property
    def _types(self) -> list[str]:
        return sorted({name for f1 in self._f1.values() for name in f1 if name is not None})

    def _values(self, name: str | None) -> list[float]:
        return [f1[name] for f1 in self._f1.values() if name in f1]

    def _part(self, name: str, numbers: list[int]) -> Documents:
        index_of = {number: index for index, number in enumerate(self._numbers[name])}
        return self._sides[name].take(np.array([index_of[number] for number in numbers], dtype=np.int64))

    def _f1_of(self, pair: tuple[str, str]) -> dict[str | None, float]:
        """By type, and under None overall. Two who marked nothing have no F1, where 0 would say that they disagree."""
        f1: dict[str | None, float] = defaultdict(float)
        for scored in (self._scored[own] for own in (pair, pair[::-1]) if own in self._scored):
            counts = scored.raw_counts(self._strategy)
            for name, metrics in [(None, metrics_of(counts.overall.tolist())), *counts.metrics_by_type().items()]:
                if metrics.possible or metrics.actual:
                    f1[name] += metrics.f1 / 2
        return dict(f1)

    def _annotations(
        self, scored: ScoredCorpus, numbers: list[int], show_text: bool | None
    ) -> Iterator[tuple[Hashable, dict[str, Any]]]:
        """The rows of the one who is the gold, each with what makes it the same annotation as someone else's."""
        rows = np.arange(len(scored.corpus.pairs.true))
        whole, shown = (
            error_columns(scored.showing(own).diagnosis(self._strategy), rows, scored.ids or numbers)
            for own in (True, show_text)
        )
        whole["true_fragments"] = [
            own if own and own[1:] else None for own in whole.pop("true_fragments", [None] * len(rows))
        ]
        keys = zip(*(map(repr, values) for name, values in whole.items() if name.startswith("true_")), strict=True)
        for key, values in zip(keys, zip(*shown.values(), strict=True), strict=True):
            row = dict(zip(shown, values, strict=True))
            yield (numbers[row["document"]], key), row | {"document": numbers[row["document"]]}

    def _ballot(self, entity: Entity) -> tuple[Hashable, Entity] | None:
        name = self._options.scored_name(entity.entity_type, self._options.label_map)
        required = [comparable(entity.attributes.get(own)) for own in self._options.require or ()]
        return (
            None
            if name is None
            else ((name, entity.start, entity.end, entity.fragments, repr(required)), replace(entity, entity_type=name))
        )


def _elected(ballots: Sequence[Mapping[Hashable, Entity]]) -> list[Entity]:
    """An attribute stays where more than half of those who marked the entity gave it that value."""
    elected = []
    for key, count in Counter(key for ballot in ballots for key in ballot).items():
        if 2 * count > len(ballots):
            entities = [ballot[key] for ballot in ballots if key in ballot]
            given = [
                ((name, repr(comparable(value))), value) for own in entities for name, value in own.attributes.items()
            ]
            votes = Counter(choice for choice, _ in given)
            attributes = {choice[0]: value for choice, value in given if 2 * votes[choice] > count}
            elected.append(replace(entities[0], score=None, id=None, attributes=attributes))
    return sorted(elected, key=lambda own: (own.start, own.end, own.entity_type))


def _numbered(sides: Mapping[str, Documents], pair_by: str | None) -> dict[str, list[int]]:
    """For each annotator, a number for each of their documents that is the same for everyone."""
    has = {
        "id": all(own.ids is not None for own in sides.values()),
        "text": all(own.texts is not None for own in sides.values()),
    }
    pair_by = pair_by or next((name for name in has if has[name]), "position")
    if not has.get(pair_by, len(set(map(len, sides.values()))) == 1):
        raise SpanEvalError(f"the annotators' documents cannot be paired by {pair_by}. Give them all ids, or texts.")
    number_of: dict[Hashable, int] = {}
    numbers: dict[str, list[int]] = {name: [] for name in sides}
    for name, side in sides.items():
        seen = Counter[str]()  # a text may repeat, and then pairs in order
        for key in map(str, {"id": side.ids, "text": side.texts}.get(pair_by) or range(len(side))):
            seen[key] += 1
            numbers[name].append(number_of.setdefault((key, seen[key]), len(number_of)))
    return numbers


def _mean_and_sd(values: Sequence[float]) -> tuple[float, float]:
    return float(np.mean(values)) if values else np.nan, float(np.std(values, ddof=1)) if values[1:] else np.nan


def _percent(share: float | None) -> float | None:
    return None if share is None or share != share else 100 * share
