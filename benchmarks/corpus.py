"""A seeded corpus in the shape of an NER test set: sentences of about 24 tokens, 6 types, and a model's mistakes."""

import random
from functools import cache

TYPES = ("PER", "LOC", "ORG", "MISC", "DATE", "PRODUCT")
LABELS = ["O", *(f"{prefix}-{name}" for name in TYPES for prefix in "BI")]

Span = tuple[str, int, int]


@cache
def sentences(n: int = 100_000) -> list[tuple[int, list[Span], list[Span]]]:
    """Each sentence's length, true spans and predicted spans, in token positions. Neither side overlaps itself."""
    rng = random.Random(0)
    rows = []
    for _ in range(n):
        length = rng.randint(8, 40)
        true, start = [], rng.randrange(16)
        while start + 3 < length:
            true.append((rng.choice(TYPES), start, start + rng.choice((1, 1, 2, 3))))
            start = true[-1][2] + rng.randrange(1, 16)
        rows.append((length, true, _predicted(rng, true, length)))
    return rows


@cache
def tags(n: int = 100_000) -> tuple[list[list[str]], list[list[str]]]:
    """The gold and the predictions as IOB2 tags."""
    rows = sentences(n)
    return [_tagged(true, length) for length, true, _ in rows], [_tagged(pred, length) for length, _, pred in rows]


@cache
def span_dicts(n: int = 100_000) -> tuple[list[list[dict]], list[list[dict]]]:
    """The gold and the predictions as dicts."""
    true, pred = (
        [[{"entity_type": name, "start": start, "end": end} for name, start, end in row[side]] for row in sentences(n)]
        for side in (1, 2)
    )
    return true, pred


def _predicted(rng: random.Random, true: list[Span], length: int) -> list[Span]:
    pred = []
    for name, start, end in true:
        chance = rng.random()
        if chance < 0.72:
            pred.append((name, start, end))
        elif chance < 0.8:
            pred.append((rng.choice(TYPES), start, end))
        elif chance < 0.87:
            pred.append((name, start, end + 1))
        elif chance < 0.93 and end - start > 1:
            pred += [(name, start, start + 1), (name, start + 1, end)]
    if rng.random() < 0.15 and (not pred or pred[-1][2] < length):
        pred.append((rng.choice(TYPES), length - 1, length))
    return pred


def _tagged(spans: list[Span], length: int) -> list[str]:
    row = ["O"] * length
    for name, start, end in spans:
        begin = 1 + 2 * TYPES.index(name)
        row[start:end] = [LABELS[begin]] + [LABELS[begin + 1]] * (end - start - 1)
    return row
