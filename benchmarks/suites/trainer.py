"""Word-level `SpanMetrics` beside the usual `compute_metrics`, on 20,000 rows of 128 positions."""

from collections.abc import Iterator
from types import SimpleNamespace

import numpy as np
from seqeval.metrics import classification_report

from benchmarks.corpus import LABELS, tags
from benchmarks.measure import Row, seconds
from spaneval.hf import SpanMetrics

N_ROWS, WIDTH = 20_000, 128


def evaluation() -> tuple[np.ndarray, np.ndarray]:
    """Logits and label ids as the Trainer gives them. A word has one to three tokens, and its first has the label."""
    rng = np.random.default_rng(0)
    logits = rng.random((N_ROWS, WIDTH, len(LABELS)), dtype=np.float32)
    label_ids = np.full((N_ROWS, WIDTH), -100)
    for row, (true, pred) in enumerate(zip(*tags(N_ROWS), strict=True)):
        places = rng.choice((1, 1, 1, 2, 3), len(true)).cumsum()
        label_ids[row, places] = [LABELS.index(tag) for tag in true]
        logits[row, places, [LABELS.index(tag) for tag in pred]] += 5
    return logits, label_ids


def usual_recipe(logits: np.ndarray, label_ids: np.ndarray) -> float:
    rows = list(zip(np.argmax(logits, axis=2), label_ids, strict=True))
    pred = [[LABELS[guess] for guess, label in zip(*row, strict=True) if label != -100] for row in rows]
    true = [[LABELS[label] for _, label in zip(*row, strict=True) if label != -100] for row in rows]
    return classification_report(true, pred, output_dict=True)["micro avg"]["f1-score"]


def run() -> Iterator[Row]:
    logits, label_ids = evaluation()
    metrics, theirs = SpanMetrics(LABELS), []
    seen = SimpleNamespace(predictions=logits, label_ids=label_ids)
    baseline = seconds(lambda: theirs.append(usual_recipe(logits, label_ids)), repeats=1)
    assert abs(metrics(seen)["f1"] - theirs[0]) < 1e-12
    name = "SpanMetrics on words, four strategies, 20,000 rows of 128 logit vectors"
    yield Row(name, seconds(lambda: metrics(seen)), "argmax, lists and seqeval's report", baseline, faster=50)
