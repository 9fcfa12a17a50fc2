"""The examples. They come with the page, so choosing one waits for nothing. All their texts are invented."""

from dataclasses import dataclass, field

from demo import SPACE

SAMPLES = SPACE / "examples" if (SPACE / "examples").is_dir() else SPACE.parent / "examples" / "data"
USUAL = ("strict", "exact", "partial", "ent_type")
COLUMNS = (
    "Ines B-PER\nOkafor I-PER\nleft O\nPort B-LOC\nAlba I-LOC\n\nHalden B-ORG\nFreight I-ORG\nhired O\nTomas B-PER\n"
)


@dataclass(frozen=True)
class Example:
    name: str
    gold: str
    predictions: str = ""
    runs: dict[str, str] = field(default_factory=dict)  # files by name, in place of pasted predictions
    strategies: tuple[str, ...] = USUAL
    options: dict[str, str] = field(default_factory=dict)


def examples() -> list[Example]:
    """The first is on the page when it opens."""
    gold = _sample("gold")
    runs = {f"example-{name}.jsonl": _sample(name) for name in ("tagger", "llm", "rules")}
    return [
        Example("a tagger with confidences", gold, _sample("tagger")),
        Example("CoNLL columns", COLUMNS, COLUMNS.replace("Okafor I-PER", "Okafor O").replace("-ORG", "-LOC")),
        Example(
            "seqeval's lists", "[['B-PER', 'I-PER', 'O'],\n ['O', 'B-LOC']]", "[['B-PER', 'O', 'O'],\n ['O', 'B-LOC']]"
        ),
        Example("three runs, ranked", gold, runs=runs, strategies=("strict",)),
    ]


def _sample(name: str) -> str:
    return (SAMPLES / f"{name}.jsonl").read_text(encoding="utf-8")
