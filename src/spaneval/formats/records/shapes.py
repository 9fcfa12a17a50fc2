"""The shapes of record that annotation tools export, as data for the one reader of records."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from spaneval.core.field_names import Keys

VERDICTS = ("accept", "reject", "ignore")


@dataclass(frozen=True)
class Shape:
    """How a tool's records differ from plain ones, whose fields have the usual names."""

    marks: tuple[tuple[str, ...], ...] = ()  # any one of these sets of keys tells the shape
    names: Keys = field(default_factory=dict)  # tried before the usual ones
    omits_empty: bool = False  # a document without spans may lack the field
    verdict: str | None = None  # the key, on a record or a span, that must be "accept" if it is there
    span_annotator: str | None = None  # the key on a span that says whose it is
    tasks: bool = False  # a record holds a text under "data" and a list of whole annotations of it
    token_spans: bool = False  # spans give their first and last token


SHAPES = {
    "label-studio": Shape(
        marks=(("data", "annotations", "id"), ("data", "predictions"), ("data", "completions")), tasks=True
    ),
    "label-studio-min": Shape(marks=(("annotation_id", "annotator"),), omits_empty=True),
    "prodigy": Shape(
        marks=(("_input_hash",), ("_task_hash",), ("_view_id",)),
        names={"id": ["id", "_input_hash"], "spans": ["spans"], "annotator": ["_annotator_id", "_session_id"]},
        omits_empty=True,
        verdict="answer",
    ),
    "gliner": Shape(marks=(("tokenized_text", "ner"),), names={"spans": ["ner"]}, token_spans=True),
    "presidio": Shape(marks=(("full_text", "spans"),), names={"text": ["full_text"], "spans": ["spans"]}),
    "doccano": Shape(
        marks=(("Comments",), ("annotation_approver",), ("id", "data", "label"), ("id", "text", "annotations")),
        names={"text": ["text", "data"], "annotator": ["user"]},
        span_annotator="user",
    ),
    "spacy": Shape(marks=(("text", "ents"),), names={"spans": ["ents", "entities"]}),
}
PLAIN = Shape()


def shape_of(records: Iterable[dict[str, object]]) -> Shape:
    """The shape that these records have."""
    keys: set[str] = set()
    for record in records:
        keys.update(record)
        # Prodigy's own keys are often stripped from a file that is passed on.
        if record.get("answer") in VERDICTS:
            return SHAPES["prodigy"]
    return next((shape for shape in SHAPES.values() if any(keys >= set(mark) for mark in shape.marks)), PLAIN)
