"""The analysis of 100,000 documents whose confidences are all distinct, beside the cost of scoring them once."""

import random
from collections.abc import Iterator

import spaneval
from benchmarks.corpus import sentences
from benchmarks.measure import Row, seconds

WORDS = ("north", "river", "stone", "plain", "field", "grove", "crest", "marsh")
STEP = len("north ")


def run() -> Iterator[Row]:
    rng = random.Random(0)
    texts = [" ".join(rng.choices(WORDS, k=length)) for length, _, _ in sentences()]
    true, pred = (
        [
            [
                {"label": name, "start": STEP * start, "end": STEP * end - 1}
                | ({"score": rng.random()} if side == 2 else {})
                for name, start, end in row[side]
            ]
            for row in sentences()
        ]
        for side in (1, 2)
    )
    scoring = seconds(lambda: spaneval.evaluate(true, pred, texts=texts).to_dict(), repeats=3)
    results = spaneval.evaluate(true, pred, texts=texts)
    jobs = {
        "thresholds(), a point for each prediction": results.thresholds,
        "errors()": results.errors,
    }
    for name, job in jobs.items():
        yield Row(f"{name}, 100,000 documents", seconds(job, repeats=3), "scoring once, from dicts", scoring)
