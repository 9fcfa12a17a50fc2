"""The faults that a test set shows by itself, and beside its training set."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any, NamedTuple

from spaneval.adapters.documents import Documents
from spaneval.adapters.inputs import to_documents
from spaneval.adapters.text_alignment import TOKEN
from spaneval.analysis.errors import as_frame
from spaneval.analysis.quoting import excerpt, shortened, window
from spaneval.core.entity import Entity, fragments_of
from spaneval.core.exceptions import SpanEvalError, located, showing_text
from spaneval.formats.data_sets import is_data_set
from spaneval.reading import read
from spaneval.reports.printable import Printable
from spaneval.reports.table import Cell, Table

if TYPE_CHECKING:
    import pandas as pd

FINDINGS = {
    "in_train": "Test documents that are also in train",
    "duplicate": "Test documents that repeat an earlier one",
    "duplicate_in_train": "Training documents that repeat an earlier one",
    "several_types": "Strings that have several types",
    "sometimes_marked": "Strings that are marked only some of the time",
    "white_space": "Entities with white space at an edge",
}
LONGEST_STRING = 12  # tokens, for a string to be looked for where it is not marked


class Finding(NamedTuple):
    """A string's place is that of its rarest type, or the first where it is not marked."""

    finding: str
    document: int
    id: str | int
    start: int | None
    end: int | None
    text: str | None
    detail: str
    context: str | None


def audit(test: Any, train: Any = None, *, show_text: bool = True) -> "Audit":
    """Look for repeated documents, inconsistent labels and ragged spans, and for what the training set gives away.

    Each side is whatever `read` takes, or documents with their texts. Texts and strings are the same when they have the
    same words, in the same letter case.
    """
    with showing_text(show_text):
        return Audit(_documents(test, "test"), None if train is None else _documents(train, "train"), show_text)


class Audit(Printable):
    """What `audit` gives.

    `counts` has the number of each kind of finding. `seen_share` is the share of test entities whose string is an
    entity in the training set too, or None without one.
    """

    def __init__(self, test: Documents, train: Documents | None, show_text: bool) -> None:
        self._test, self._entities, self._texts = test, list(test), list(test.texts or ())
        self.seen_share: float | None = None
        found = [*_repeats("duplicate", test), *self._inconsistent(), *self._ragged()]
        if train is not None:
            seen = {_words(quote or "") for quote in train.spans.quotes(train.texts)}
            is_seen = [_words(quote or "") in seen for quote in test.spans.quotes(test.texts)]
            self.seen_share = sum(is_seen) / len(is_seen) if is_seen else 0.0
            found += [*_repeats("in_train", test, train), *_repeats("duplicate_in_train", train)]
        found.sort(key=lambda own: list(FINDINGS).index(own.finding))
        self._found = found if show_text else [own._replace(text=None, context=None) for own in found]
        counts = Counter(own.finding for own in found)
        self.counts = {name: counts[name] for name in FINDINGS if train is not None or not name.endswith("train")}

    def to_pandas(self) -> "pd.DataFrame":
        """A row for each `finding`, with its place, a `detail` and its context."""
        return as_frame({name: [own[at] for own in self._found] for at, name in enumerate(Finding._fields)})

    def render(self, format: str = "text", examples: int = 3) -> str:
        """The counts, and the first few `examples` of each finding, as "text", "markdown", "latex" or "html"."""
        notes = [f"There are {len(self._test):,} test documents, with {len(self._test.spans):,} entities."]
        notes += [] if self.seen_share is None else [f"{self.seen_share:.1%} of those entities are seen in train."]
        tables = [Table(["Finding", "Number"], [[FINDINGS[name], n] for name, n in self.counts.items()], notes=notes)]
        rows: list[list[Cell]] = [
            [own.finding, str(own.id), shortened(own.text or "", 40), own.detail]
            for name in self.counts
            for own in [own for own in self._found if own.finding == name][:examples]
        ]
        tables += [Table(["Finding", "Document", "Text", "Detail"], rows, text_columns=4)] if rows else []
        return "\n\n".join(table.render(format) for table in tables)

    def _inconsistent(self) -> Iterator[Finding]:
        marked: dict[tuple[str, ...], list[tuple[int, Entity]]] = defaultdict(list)
        for doc, entities in enumerate(self._entities):
            for entity in (own for own in entities if own.start is not None and not own.fragments):
                marked[tuple(TOKEN.findall(entity.original_text or ""))].append((doc, entity))
        for places in sorted(marked.values(), key=len, reverse=True):
            types = Counter(entity.entity_type for _, entity in places).most_common()
            if len(types) > 1:
                doc, entity = next(own for own in places if own[1].entity_type == types[-1][0])
                yield self._at(
                    "several_types", doc, entity.start, entity.end, ", ".join(f"{name} {n}" for name, n in types)
                )
        unmarked = self._unmarked(marked.keys())
        # A string that is mostly marked is the likeliest to have been overlooked.
        for words in sorted(unmarked, key=lambda own: len(unmarked[own]) / len(marked[own])):
            n_marked = len(marked[words])
            yield self._at(
                "sometimes_marked", *unmarked[words][0], f"marked {n_marked} of {n_marked + len(unmarked[words])} times"
            )

    def _unmarked(self, strings: Any) -> dict[tuple[str, ...], list[tuple[int, int, int]]]:
        """Where each string stands as whole words, outside every entity."""
        lengths, found = defaultdict(set), defaultdict(list)
        for words in (own for own in strings if 0 < len(own) <= LONGEST_STRING):
            lengths[words[0]].add(len(words))
        for doc, (text, entities) in enumerate(zip(self._texts, self._entities, strict=True)):
            is_marked, tokens = bytearray(len(text)), list(TOKEN.finditer(text))
            for start, end in (part for entity in entities for part in fragments_of(entity)):
                is_marked[start:end] = b"\1" * (end - start)
            for at, token in enumerate(tokens):
                for run in (tokens[at : at + n] for n in lengths.get(token[0], ()) if at + n <= len(tokens)):
                    words, start, end = tuple(own[0] for own in run), token.start(), run[-1].end()
                    if words in strings and is_marked.find(1, start, end) < 0:
                        found[words].append((doc, start, end))
        return found

    def _ragged(self) -> Iterator[Finding]:
        for doc, entities in enumerate(self._entities):
            for entity in entities:
                if entity.start is not None and (text := entity.original_text or "") != text.strip():
                    yield self._at("white_space", doc, entity.start, entity.end, entity.entity_type)

    def _at(self, finding: str, doc: int, start: int, end: int, detail: str) -> Finding:
        text = self._texts[doc]
        return Finding(
            finding,
            doc,
            _id(self._test, doc),
            start,
            end,
            text[start:end],
            detail,
            excerpt(text, *window(text, start, end)),
        )


def _repeats(finding: str, side: Documents, earlier: Documents | None = None) -> Iterator[Finding]:
    """The documents whose text stands in `earlier` or, without that, earlier on their own side."""
    source = side if earlier is None else earlier
    first_with = {_words(text): doc for doc, text in reversed(list(enumerate(source.texts or ()))) if text.strip()}
    for doc, text in enumerate(side.texts or ()):
        first = first_with.get(_words(text))
        if first is not None and (earlier is not None or first < doc):
            labels = "the same" if _labels(side[doc]) == _labels(source[first]) else "other"
            yield Finding(
                finding, doc, _id(side, doc), None, None, text, f"as {_id(source, first)}, with {labels} entities", None
            )


def _labels(entities: Sequence[Entity]) -> Counter[tuple[str, tuple[str, ...]]]:
    return Counter((own.entity_type, _words(own.original_text or "")) for own in entities)


def _words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


def _id(documents: Documents, doc: int) -> str | int:
    return doc if documents.ids is None else documents.ids[doc]


def _documents(given: Any, side: str) -> Documents:
    with located(side=side):
        documents = read(given) if isinstance(given, str | PathLike) or is_data_set(given) else to_documents(given)
        if documents.texts is None:
            raise SpanEvalError(
                "an audit needs the texts. Give to_documents() its `texts`, or from_tags() its `tokens`."
            )
    return documents
