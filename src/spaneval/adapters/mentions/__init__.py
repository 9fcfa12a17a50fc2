"""From strings that a model lists to spans in the text."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

from spaneval.adapters.documents import Documents
from spaneval.adapters.fields import Fields
from spaneval.adapters.inputs import as_texts
from spaneval.adapters.mentions.placement import Placement
from spaneval.adapters.mentions.records import Mention, holds_mentions, is_mention, mentions_of
from spaneval.adapters.mentions.search import Place, Search
from spaneval.adapters.tags import as_rows
from spaneval.core.exceptions import SpanEvalError, check_choice, shown, warn
from spaneval.core.spans import Spans

__all__ = ["OCCURRENCES", "from_mentions", "holds_mentions"]

OCCURRENCES = ("listed", "all")
DEFAULT_SIMILARITY = 0.85


def from_mentions(
    mentions: Any,
    texts: Any,
    *,
    occurrences: str = "listed",
    fuzzy: bool | float = False,
    repair_offsets: bool = False,
) -> Documents:
    """Find each listed string in its text: as whole words, then in another case or spacing, then inside a word.

    A string that is listed several times takes its occurrences in order. One that is not in the text, or is listed
    more often than it is there, has no offsets and counts as a spurious prediction.

    >>> [(e.start, e.end) for e in from_mentions([{"PER": ["Ann", "Bo"]}], ["Anna met Ann"])[0]]
    [(9, 12), (None, None)]

    Args:
        mentions: For each text, a list of `{"text", "label"}` dicts or objects, `{label: [strings]}`, or what
            langextract or GLiNER2 returns.
        texts: The texts, or one string where `mentions` is one document's.
        occurrences: "listed" gives each mention one place, and warns of repeats that are left; "all" marks those too.
        fuzzy: Whether a string that is not in the text takes the words most like it. A number is the least
            similarity, in (0, 1]; True is 0.85.
        repair_offsets: Whether a mention whose offsets miss its string moves to the nearest occurrence. Otherwise
            that is an error.
    """
    documents, unclaimed = Placing(occurrences, fuzzy, repair_offsets).place(mentions, texts)
    if unclaimed:
        doc, start, end, string = unclaimed[0]
        repeats = "1 unclaimed repeat" if len(unclaimed) == 1 else f"{len(unclaimed):,} unclaimed repeats"
        warn(
            f"the texts hold {repeats} of listed strings, the first being {shown(string)} at {start}:{end} of document "
            f"{doc}. If the model lists a string once however often it occurs, set `occurrences` to 'all'."
        )
    return documents


@dataclass(frozen=True)
class Placing:
    """The checked options of `from_mentions`."""

    occurrences: str = "listed"
    fuzzy: bool | float = False
    repair_offsets: bool = False

    def __post_init__(self) -> None:
        check_choice("occurrences", self.occurrences, OCCURRENCES)
        if self.fuzzy and not (isinstance(self.fuzzy, Real) and 0 < float(self.fuzzy) <= 1):
            raise SpanEvalError(f"fuzzy={shown(self.fuzzy)} must be True or a similarity in (0, 1]; 90% is 0.9.")

    @property
    def min_similarity(self) -> float | None:
        return DEFAULT_SIMILARITY if self.fuzzy is True else float(self.fuzzy or 0) or None

    @property
    def settings(self) -> dict[str, str]:
        """What goes in the signature."""
        chosen = {"fuzzy": self.min_similarity, "repair_offsets": self.repair_offsets and "yes"}
        return {"occurrences": self.occurrences} | {name: str(value) for name, value in chosen.items() if value}

    def place(self, mentions: Any, texts: Any) -> tuple[Documents, list[tuple[int, int, int, str]]]:
        """The documents, and the document, offsets and string of each repeat that is left unmarked."""
        if texts is None:
            raise SpanEvalError("mentions have no offsets, so they need their texts. Pass `texts`.")
        rows = [mentions] if isinstance(texts, str) and not _is_list_of_documents(mentions) else as_rows(mentions)
        texts = as_texts(texts, Documents(_as_spans([[]] * len(rows))))
        placed, unclaimed = [], []
        for doc, (row, text) in enumerate(zip(rows, texts, strict=True)):
            try:
                placement = Placement(mentions_of(row), Search(text, self.min_similarity), self.repair_offsets)
            except SpanEvalError as error:
                raise SpanEvalError(error.problem, "mentions", doc, error.entity) from None
            if self.occurrences == "all":
                placed.append(placement.everywhere())
            else:
                placed.append(placement.as_listed())
                unclaimed += [(doc, start, end, text[start:end]) for start, end in placement.unclaimed()]
        return Documents(_as_spans(placed), texts, settings=self.settings), unclaimed


def _is_list_of_documents(mentions: Any) -> bool:
    return (
        isinstance(mentions, list) and bool(mentions) and not (isinstance(mentions[0], str) or is_mention(mentions[0]))
    )


def _as_spans(documents: Sequence[Sequence[tuple[Mention, Place | None]]]) -> Spans:
    rows = [row for document in documents for row in document]
    return Fields(
        counts=list(map(len, documents)),
        type=[mention.label for mention, _ in rows],
        start=[place and place[0] for _, place in rows],
        end=[place and place[1] for _, place in rows],
        score=[mention.score for mention, _ in rows] or None,
        quote=[None if place else mention.text for mention, place in rows],
        placed=[place is not None for _, place in rows],
    ).checked({})
