"""Hand-worked pairings, and large contested groups against a dense solver."""

import random
import tracemalloc
from itertools import permutations

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

import spaneval
from spaneval import SpanEvalError, SpanEvalWarning
from spaneval.core import conflicts as contests
from spaneval.core import pairs
from spaneval.core.augmenting import heaviest_matching
from spaneval.strategies import JaccardOverlap, MinimumOverlap, PredEntityOverlap
from tests.oracle import STRATEGIES, random_corpus, rows_of, spans

lenient = pytest.mark.filterwarnings("ignore:.*three times as long")


@lenient
@pytest.mark.parametrize(
    ("true", "pred", "strategy", "expected"),
    [
        ("A0:5 A8:12", "A3:10 A11:14", "partial", {"f1": 0.5}),
        ("A0:4", "B0:4 A0:4", "strict", {"precision": 1 / 2, "recall": 1}),
        ("A0:2", "A0:1 A0:2", "strict", {"f1": 2 / 3}),
        ("A0:3 A10:30", "A0:3 A10:18 A20:30", "strict", {"precision": 1 / 3, "recall": 1 / 2}),
        ("A0:3 A10:30", "A0:3 A10:18 A20:30", "proportional_coverage", {"recall": 0.95}),
        ("A0:2", "B0:1 A1:2", "ent_type", {"correct": 1, "spurious": 1}),
        ("A0:5", "A0:3 A2:5", "text_coverage", {"precision": 1, "recall": 1}),
        ("A0:5", "A0:3 A2:5", "proportional_coverage", {"recall": 1}),
        ("A0:5", "A0:2 A2:20", MinimumOverlap(0.4, JaccardOverlap()), {"correct": 1}),
        ("A0:100", "A0:29", MinimumOverlap(0.29), {"correct": 1}),
        ("A0:10", "A0:4 A5:10", "fully_covered", {"recall": 1}),
        ("A0:10", "A0:3 A5:10", "fully_covered", {"recall": 0}),
        ("A0:10", "A0:4 A5:10", "contains", {"recall": 0}),
        ("A0:10", "A0:4 A5:10", "proportional_coverage", {"recall": 0.9}),
        ("A0:10 B0:10", "A0:10", "text_coverage", {"precision": 1, "recall": 1}),
        ("A0:10 B0:10", "A0:10", "strict", {"precision": 1, "recall": 1 / 2}),
        ("A0:1 A1:5", "A0:4 A4:5", "ent_type", {"correct": 2}),
        # More credit beats more pairs: one exact hit, not two near misses.
        ("A0:4 A3:8", "A0:4 A0:1", "partial_0.3", {"correct": 1, "missed": 1}),
        # With equal credit, more pairs win.
        ("A0:4 A3:8", "A0:4 A0:1", "partial", {"correct": 1, "missed": 0}),
    ],
)
def test_known_answers_in_every_order(true, pred, strategy, expected):
    for gold in permutations(spans(true)):
        for predicted in permutations(spans(pred)):
            metrics = spaneval.evaluate(gold, predicted, texts="John Smith".ljust(100, "x")).metrics(strategy)
            assert {name: getattr(metrics, name) for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("strategy", STRATEGIES, ids=str)
def test_touching_is_no_overlap(strategy):
    metrics = spaneval.evaluate(spans("A0:4"), spans("A4:8"), texts="x" * 8).metrics(strategy)
    assert (metrics.correct, metrics.incorrect) == (0, 0)
    assert metrics.missed == metrics.spurious > 0


def test_spans_of_different_documents_never_pair():
    results = spaneval.evaluate([spans("A0:9"), [], spans("A0:1")], [[], spans("A0:9"), []])
    assert results.metrics("any_overlap").correct == results.metrics("text_coverage").correct == 0


def test_a_wrong_type_costs_the_predicted_type_its_precision():
    rows = spaneval.evaluate(spans("A0:4 B10:14"), spans("B0:4 B10:14")).metrics_by_type("strict")
    assert (rows["A"].recall, rows["B"].precision, rows["B"].recall) == (0, 0.5, 1)


def test_every_exact_share_reaches_its_own_threshold():
    for percent in range(1, 101):
        results = spaneval.evaluate(spans("A0:100"), spans(f"A0:{percent}"))
        assert results.metrics(MinimumOverlap(percent / 100)).correct == 1
        assert results.metrics(MinimumOverlap(percent / 100, threshold_inclusive=False)).correct == 0


def test_an_over_long_prediction_is_pointed_out_once():
    results = spaneval.evaluate(spans("A0:1 A5:6 B9:10"), spans("A0:1000"))
    with pytest.warns(SpanEvalWarning, match="TextCoverage precision goal") as caught:
        recalls = [results.metrics(name).recall for name in ("contains", "any_overlap")]
    assert (recalls, len(caught)) == ([1, 1], 1)


@pytest.mark.parametrize(("pred", "inflated"), [("A0:12", False), ("A0:13", True), ("A0:4 A0:99", False)])
@pytest.mark.parametrize("strategy", ["contains", "ent_type", "proportional_coverage"])
def test_over_long_means_over_three_times(pred, inflated, strategy, recwarn):
    results = spaneval.evaluate(spans("A0:4"), spans(pred))
    assert results.metrics(strategy).recall == 1
    assert len(recwarn) == inflated


@pytest.mark.parametrize(
    ("strategy", "counts"),
    [
        ("strict", "0/1 0/1 0/1 0/2 0/1 0/1 1/0 0/1"),
        ("ent_type", "0/1 1/0 1/0 2/0 1/0 0/1 1/0 1/0"),
        ("partial", "1/0 .5/.5 .5/.5 1/1 .5/.5 .5/.5 1/0 .5/.5"),
        ("proportional_coverage_typed", "0/1 .6/.4 1/0 2/0 .9/.1 .4/.6 1/0 .5/.5"),
        ("contains", "1/0 0/1 1/0 2/0 0/1 0/1 1/0 0/1"),
        (MinimumOverlap(0.5, PredEntityOverlap()), "1/0 1/0 0/1 0/2 1/0 1/0 1/0 1/0"),
        ("text_coverage_typed", "0/10 6/0 4/0 8/0 9/0 4/5 4/0 5/0"),
    ],
)
def test_the_figures_of_spaneval_0_2(strategy, counts):
    """Correct and incorrect, as that release gives them."""
    gold = ["A0:10", "A0:10", "A2:6", "A0:4 A6:10", "A0:10", "A0:10", "A0:4", "A0:10"]
    predicted = ["B0:10", "A0:6", "A0:10", "A0:10", "A0:4 A5:10", "A0:4 B5:10", "A0:4 A0:4", "A5:15"]
    for true, pred, expected in zip(gold, predicted, counts.split(), strict=True):
        results = spaneval.evaluate(spans(true), spans(pred), None, None, False, matching="spaneval-0.2")
        metrics = results.metrics(strategy)
        assert [metrics.correct, metrics.incorrect] == pytest.approx(list(map(float, expected.split("/"))))


def test_spaneval_0_2_drops_overlapping_predictions_and_refuses_nested_gold():
    with pytest.warns(SpanEvalWarning, match="dropped 1"):
        results = spaneval.evaluate(spans("A0:2"), spans("B0:2 A0:3"), matching="spaneval-0.2")
    assert (results.metrics("exact").f1, list(results.metrics_by_type())) == (0, ["A"])
    with pytest.raises(SpanEvalError, match=r"gold\[0\]: true spans overlap"):
        spaneval.evaluate(spans("A0:2 B1:3"), [], matching="spaneval-0.2")


def test_nervaluate_matching_follows_list_order():
    scores = [
        spaneval.evaluate(spans("A0:2"), spans(p), matching="nervaluate").metrics().f1
        for p in ("A0:1 A0:2", "A0:2 A0:1")
    ]
    assert scores == pytest.approx([0, 2 / 3])


def test_the_sparse_solver_finds_the_heaviest_matching():
    rng = np.random.default_rng(0)
    for _ in range(300):
        shape = rng.integers(1, 40, 2)
        weights = rng.integers(1, rng.choice([3, 1000]), shape) * (rng.random(shape) < rng.choice([0.05, 0.2, 0.9]))
        weights[0, 0] = 1
        row, column = weights.nonzero()
        edges = heaviest_matching(row, column, weights[row, column])
        assert len(set(row[edges])) == len(set(column[edges])) == len(edges)
        assert weights[row[edges], column[edges]].sum() == weights[linear_sum_assignment(-weights)].sum()


@lenient
@pytest.mark.parametrize("crowded", [0, 1000])
def test_every_solver_gives_the_same_totals(monkeypatch, crowded):
    texts, true, pred = random_corpus(seed=5, size=40, most=60, width=90)
    dense = spaneval.evaluate(true, pred, texts=texts, matching="one_to_one")
    expected = [rows_of(dense, strategy)[None] for strategy in STRATEGIES]
    monkeypatch.setattr(contests, "MAX_CELLS_PER_PAIR", 0)
    monkeypatch.setattr(contests, "CROWDED", crowded)
    sparse = spaneval.evaluate(true, pred, texts=texts, matching="one_to_one")
    assert [rows_of(sparse, strategy)[None] for strategy in STRATEGIES] == expected


def test_a_long_chain_is_paired_optimally():
    rng = random.Random(0)
    true = [(rng.choice("AB"), 4 * i, 4 * i + 4) for i in range(5000)]
    pred = [(rng.choice("AB"), 4 * i + 2, 4 * i + 6) for i in range(5000)]
    # On a path, the best matching follows from one pass along it.
    path = [span[0] for pair in zip(true, pred, strict=True) for span in pair]
    best = [0, 0]
    for at in range(1, len(path)):
        best.append(max(best[-1], best[-2] + (path[at] == path[at - 1])))
    results = spaneval.evaluate(true, pred)
    assert (results.metrics("ent_type").correct, results.metrics("partial").correct) == (best[-1], 2500)


def test_too_many_candidate_pairs_are_refused(monkeypatch):
    crowd = [("A", 0, 5)] * 4000
    with pytest.raises(SpanEvalError, match=r"\[1\]: 16,000,000 pairs .* limit of 10,000,000 in one document"):
        spaneval.evaluate([[], crowd], [[], crowd])
    monkeypatch.setattr(pairs, "MAX_PAIRS_IN_A_CALL", 10_000_000)
    with pytest.raises(SpanEvalError, match=r"12,000,000 pairs .* in one call"):
        spaneval.evaluate([crowd[:2000]] * 3, [crowd[:2000]] * 3)


@pytest.mark.parametrize("strategy", STRATEGIES, ids=str)
def test_a_mention_without_offsets_pairs_with_nothing_in_the_document_before(strategy):
    true, pred = [spans("A0:4"), spans("A0:4")], [[], [spaneval.Entity("A", None, None, "Lima")]]
    metrics = spaneval.evaluate(true, pred, texts=["Oslo"] * 2).metrics(strategy)
    assert (metrics.missed, metrics.spurious) == (metrics.possible, metrics.possible / 2)


def test_nested_gold_is_read_once_for_white_space():
    true, pred = [("A", start, 10**6) for start in range(1000)], [("A", 999, 10**6)]
    results = spaneval.evaluate(true, pred, texts="x" * 10 + " " * 989 + "x" * (10**6 - 999))
    tracemalloc.start()
    correct, peak = results.metrics("fully_covered").correct, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (correct, peak < 10**8) == (990, True)
