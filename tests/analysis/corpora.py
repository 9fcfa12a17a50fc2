"""Small cases, random corpora and real runs for the tests of the analysis."""

import random
import warnings

import pytest

import spaneval
from spaneval.strategies import TextCoverage
from tests.oracle import STRATEGIES, random_corpus

PAIRING_STRATEGIES = [strategy for strategy in STRATEGIES if not isinstance(strategy, TextCoverage)]
WNUT_RUNS = ["uh_ritual", "spinningbytes.txt", "arcada", "mic-cis.txt"]
REAL_RUNS = [*WNUT_RUNS, "litbank", "bc5cdr"]
# Random spans are often long, and random types lopsided.
tolerate_warnings = pytest.mark.filterwarnings("ignore::spaneval.SpanEvalWarning")


def marked(text, *mentions):
    """Spans from (type, words) pairs, each at the first place of its words."""
    return [(name, text.index(words), text.index(words) + len(words)) for name, words in mentions]


def confident_corpus(seed, size, confidences=None, **shape):
    """Texts, gold and predictions with confidences, a few of which are mentions that are not in their text."""
    rng = random.Random(seed)
    texts, true, pred = random_corpus(seed, size, **shape)
    records = [[{"label": name, "start": start, "end": end} for name, start, end in document] for document in pred]
    for document in records:
        while rng.random() < 0.15:
            document.append({"label": rng.choice("AD"), "text": "z" * rng.randint(1, 3), "placed": False})
        for record in document:
            record["score"] = rng.choice(confidences) if confidences else rng.random()
    return texts, true, records


def real_run(data, name):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", spaneval.SpanEvalWarning)  # one run has other tokens than the gold
        if name == "bc5cdr":
            files = (data / "bc5cdr-sample" / f"CDR_sample.{side}.PubTator" for side in ("gold", "test.DNER"))
            return spaneval.evaluate(*map(spaneval.read, files))
        if name == "litbank":
            gold = spaneval.read(data / "litbank" / "brat")
            return spaneval.evaluate(gold, _damaged(gold))
        gold = spaneval.read(data / "wnut17" / "emerging.test.annotated")
        return spaneval.evaluate(gold, spaneval.read(data / "wnut17" / "submissions" / name))


def _damaged(gold):
    """LitBank has no system output: this is its gold, with spans dropped, relabelled, split, stretched or repeated."""
    rng, documents = random.Random(0), []
    for entities, text in zip(gold, gold.texts, strict=True):
        documents.append([])
        for entity in entities:
            name, start, end = entity.entity_type, entity.start, entity.end
            middle = (start + end) // 2
            damages = [
                [],
                [(rng.choice(gold.spans.types), start, end)],
                [(name, start, middle + 1)] + [(name, middle + 1, end)] * (middle + 1 < end),
                [(name, start, min(end + 30, len(text)))],
                [(name, start, end)] * 2,
            ]
            documents[-1] += rng.choice(damages) if rng.random() < 0.4 else [(name, start, end)]
    return documents
