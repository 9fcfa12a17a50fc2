"""What fields and columns are usually called, and numbers as files spell them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, TypeAlias

from spaneval.adapters.alignment import GOLD, PREDICTIONS

Names: TypeAlias = Mapping[str, Sequence[str]]

# For each role, the names that are tried in order.
USUAL: Names = {
    "id": ("id", "doc_id", "document_id", "text_id", "note_id", "pmid", "doc", "document", "filename", "file"),
    "text": ("text", "full_text", "source_text", "document_text", "doc_text", "content", "sentence"),
    "spans": ("spans", "entities", "ents", "mentions", "extractions", "annotations", "ner", "label", "labels"),
    "tokens": ("tokens", "tokenized_text", "words", "token", "word", "form", "char"),
    "tags": ("ner_tags", "tags", "ner", "labels", "label", "ner_tag", "ne_tag", "tag", "conll:ner", "bio", "iob"),
    "start": (
        "start_char",
        "char_start",
        "start",
        "start_offset",
        "start_position",
        "start_pos",
        "begin",
        "begin_offset",
    ),
    "end": ("end_char", "char_end", "end", "end_offset", "end_position", "end_pos", "stop"),
    "label": ("entity_type", "label", "entity_group", "labels", "type", "category", "class", "tag", "entity"),
    "quote": ("original_text", "entity_value", "quote", "mention", "span_text", "entity_text", "span", "text"),
    "score": ("score", "confidence", "probability"),
    "annotator": ("annotator", "annotator_id"),
}
SENTENCE_IDS = ("sentence_id", "sent_id", "sentence_idx")
# Offsets may count within one of these, and not within the document.
PART_IDS = (
    *SENTENCE_IDS,
    *(part + end for part in ("line", "page", "paragraph", "section") for end in ("", "id", "no")),
)
_SIDE_WORDS = {
    GOLD: re.compile("gold|true|truth|reference|expected"),
    PREDICTIONS: re.compile("pred(?!icate)(?:icted|ictions?|s)?|output|response|guess|llm|model|system"),
}
_WHOLE_NUMBER = re.compile(r"\s*([+-]?\d{1,18})(?:[.,]00?)?\s*")  # 1.000 may be a thousand
_FRACTION = re.compile(r"\s*[+-]?(?:\d{1,18}[.,]?\d*|\.\d+)(?:[eE][+-]?\d+)?\s*")


@lru_cache(maxsize=4096)
def folded(name: str) -> str:
    """A name without its letter case and separators, so that `Doc ID` is `doc_id`."""
    return re.sub(r"[\s_#-]", "", name.casefold())


def found(names: Iterable[str], present: Iterable[str]) -> list[str]:
    """Those of the `present` names, as they are spelled there, that are among `names`, in the order of `names`."""
    rank = {folded(name): place for place, name in reversed(list(enumerate(names)))}
    return sorted((name for name in present if folded(name) in rank), key=lambda name: (rank[folded(name)], name))


def side_of(name: str) -> str | None:
    """The side that a field's name speaks of, as `y_true` and `ner_tags_pred` do."""
    return next((side for side, words in _SIDE_WORDS.items() if words.search(folded(name))), None)


def as_offsets(values: list[Any]) -> list[Any]:
    """Offsets that were saved as strings, as integers. All else is left for the checks to accept or refuse."""
    if str not in set(map(type, values)):
        return values
    matches = (isinstance(value, str) and _WHOLE_NUMBER.fullmatch(value) for value in values)
    return [int(match[1]) if match else value for value, match in zip(values, matches, strict=True)]


def as_score(value: Any) -> Any:
    """A confidence that was saved as a string, with a decimal point or comma, as a number."""
    if value in ("NA", "NaN", "nan"):
        return None
    if type(value) in (str, int) and _FRACTION.fullmatch(str(value)):
        return float(str(value).replace(",", "."))
    return str(value) if type(value) is int else value
