"""The annotation table, with rows of any number of fragments, against sets of positions."""

import random

import numpy as np
import pytest

from spaneval.core.arrays import bounds_of
from spaneval.core.pairs import join
from spaneval.core.spans import Fragments, Spans, merged
from spaneval.scoring.names import as_strategy
from spaneval.scoring.scorer import Scorer

N_DOCS, WIDTH = 30, 16


def random_rows(rng, fewest=1):
    """A document, a type and a set of positions for each row."""

    def positions():
        edges = sorted(rng.sample(range(0, WIDTH, 2), 2 * rng.randint(fewest, 3)))
        return frozenset(at for start, end in zip(edges[::2], edges[1::2], strict=True) for at in range(start, end))

    return [(doc, rng.randrange(2), positions()) for doc in range(N_DOCS) for _ in range(rng.randrange(4))]


def table(rows, **columns):
    starts = [sorted(at for at in own if at - 1 not in own) for _, _, own in rows]
    ends = [sorted(at + 1 for at in own if at + 1 not in own) for _, _, own in rows]
    doc, code = np.array([row[:2] for row in rows]).T
    spans = Spans(N_DOCS, doc, doc, doc, code, ("A", "B"), {"quote": np.full(len(rows), "abc", object), **columns})
    flat = (np.array([at for own in edges for at in own]) for edges in (starts, ends))
    return spans.with_fragments(Fragments(bounds_of(list(map(len, starts))), *flat))


def rows_of(spans):
    covered = [set() for _ in range(len(spans))]
    for row, start, end in zip(spans.fragments.row, *spans.fragments[1:], strict=True):
        covered[row] |= set(range(start, end))
    return list(zip(spans.doc.tolist(), spans.type.tolist(), map(frozenset, covered), strict=True))


@pytest.mark.parametrize("seed", range(5))
def test_fragments_and_any_column_travel_with_their_rows(seed):
    rng = random.Random(seed)
    rows, others = random_rows(rng, fewest=0), random_rows(rng)
    spans = table(rows, note=np.arange(len(rows)) / 1)
    for changed in (spans.take(spans.type == 1), spans.sorted(WIDTH + 2), spans.take(slice(3, 9))):
        assert rows_of(changed) == [rows[int(at)] for at in changed.columns["note"]]
    moved = spans.moved(np.arange(N_DOCS)[::-1], N_DOCS)
    assert [row[1:] for row in rows_of(moved)] == [rows[int(at)][1:] for at in moved.columns["note"]]
    both = merged([spans, table(others)])
    assert rows_of(both) == sorted(rows + others, key=lambda row: row[0])
    assert np.isnan(both.columns["note"]).sum() == len(others)
    assert len(set(zip(*both.identity, strict=True))) == len(set(rows + others))


@pytest.mark.parametrize("seed", range(5))
def test_geometry_is_that_of_sets_of_positions(seed):
    rng = random.Random(seed)
    pairs = join(table(random_rows(rng)), table(random_rows(rng, fewest=0)), texts=["x" * WIDTH] * N_DOCS)
    true, pred = rows_of(pairs.true), rows_of(pairs.pred)
    expected = {
        (t, p): (len(ours & theirs), ours == theirs)
        for t, (doc, _, ours) in enumerate(true)
        for p, (other, _, theirs) in enumerate(pred)
        if doc == other and ours & theirs
    }
    found = zip(pairs.true_index, pairs.pred_index, pairs.shared, pairs.same_bounds, strict=True)
    assert {(t, p): (shared, same) for t, p, shared, same in found} == expected

    hidden = {(doc, at) for doc, _, own in pred for at in own}
    private = {(doc, at) for doc, _, own in true for at in own}
    shares = [sum((doc, at) in hidden for at in own) / len(own) for doc, _, own in true]
    counts = {name: Scorer(pairs).counts(as_strategy(name)).overall for name in STRATEGIES}
    assert counts["proportional_coverage"][0] == pytest.approx(sum(shares))
    assert counts["fully_covered"][0] == shares.count(1)
    invented = len("abc") * sum(not own for _, _, own in pred)
    assert counts["text_coverage"][[0, 3]].tolist() == [len(hidden & private), len(hidden - private) + invented]


STRATEGIES = ("proportional_coverage", "fully_covered", "text_coverage")
