"""The seqeval drop-in against seqeval 1.2.2, and the right values where seqeval is wrong."""

import json
import pickle
import random
import warnings
from itertools import product

import numpy as np
import pytest
import seqeval.metrics as peer
import seqeval.metrics.sequence_labeling as peer_labeling
import seqeval.scheme as peer_scheme

import spaneval.compat.seqeval.metrics as ours
import spaneval.compat.seqeval.scheme as our_scheme
from spaneval import SpanEvalError, SpanEvalWarning
from spaneval.compat import seqeval as top
from spaneval.compat.seqeval.metrics.sequence_labeling import get_entities, precision_recall_fscore_support
from tests.compat.wnut import RUNS, wnut_tags

MARKERS = {"IOB1": "IB", "IOB2": "IB", "IOE2": "IE", "IOBES": "IBES", "BILOU": "IBLU"}
SCORES = ("precision_score", "recall_score", "f1_score")
quiet = pytest.mark.filterwarnings("ignore")


def random_sides(rng, markers, suffix):
    types = rng.sample(["A", "LOC", "creative-work-of-art"], rng.randint(1, 3))
    tags = [f"{name}-{marker}" if suffix else f"{marker}-{name}" for name in types for marker in markers]
    tags += ["O"] * len(types)
    true = [rng.choices(tags, k=rng.randrange(9)) for _ in range(rng.randint(1, 6))]
    return true, [[tag if rng.random() < 0.7 else rng.choice(tags) for tag in row] for row in true]


def assert_same_figures(true, pred, **options):
    for name, average in product(SCORES, (None, "micro", "macro", "weighted")):
        figures = (getattr(module, name)(true, pred, average=average, **options) for module in (ours, peer))
        np.testing.assert_array_equal(*figures)
    for layout in ({}, {"digits": 4}, {"digits": 25}, {"output_dict": True}):
        expected = peer.classification_report(true, pred, **layout, **options)
        assert ours.classification_report(true, pred, **layout, **options) == expected


@quiet
@pytest.mark.parametrize("scheme", [None, *MARKERS])
def test_random_tags_score_as_in_seqeval(scheme):
    rng, compared = random.Random(scheme), 0
    strict = {"mode": "strict", "scheme": getattr(peer_scheme, scheme)} if scheme else {}
    for _ in range(60):
        options = {"suffix": rng.random() < 0.3, "zero_division": rng.choice(["warn", 0, 1]), **strict}
        true, pred = random_sides(rng, MARKERS[scheme or "IOBES"], options["suffix"])
        if len(peer.f1_score(true, pred, average=None, **options)):  # seqeval fails where there are no entities
            assert_same_figures(true, pred, **options)
            compared += 1
    assert compared > 40


@quiet
def test_token_measures_entities_and_beta_are_seqevals():
    rng = random.Random(0)
    for _ in range(100):
        true, pred = random_sides(rng, "IBES", suffix=False)
        true[0], pred[0] = ["B-A", *true[0]], ["B-A", *pred[0]]
        for sides in ((true, pred), (true[0], pred[0])):
            assert ours.accuracy_score(*sides) == peer.accuracy_score(*sides)
            assert ours.performance_measure(*sides) == peer.performance_measure(*sides)
            assert get_entities(sides[1]) == peer_labeling.get_entities(sides[1])
        options = {"beta": rng.choice([0, 0.5, 2, np.inf]), "average": rng.choice([None, "micro", "weighted"])}
        expected = peer_labeling.precision_recall_fscore_support(true, pred, **options)
        np.testing.assert_array_equal(precision_recall_fscore_support(true, pred, **options), expected)


def every_sequence(markers, length):
    return list(map(list, product(["O", *(f"{m}-{name}" for m in markers for name in "AB")], repeat=length)))


def as_tuples(module, sequences, scheme):
    return [{e.to_tuple() for e in row} for row in module.Entities(sequences, getattr(module, scheme)).entities]


@pytest.mark.parametrize("scheme", MARKERS)
def test_strict_mode_reads_every_sequence_as_seqeval_does(scheme):
    sequences = every_sequence(MARKERS[scheme], 5 if len(MARKERS[scheme]) == 2 else 4)
    assert as_tuples(our_scheme, sequences, scheme) == as_tuples(peer_scheme, sequences, scheme)


def test_strict_ioe1_differs_only_by_keeping_a_lone_e_before_its_own_type():
    sequences = every_sequence("IE", 5)
    kept = 0
    for tags, mine, theirs in zip(
        sequences, *(as_tuples(m, sequences, "IOE1") for m in (top, peer_scheme)), strict=True
    ):
        assert theirs <= mine
        for _, name, start, end in mine - theirs:
            assert (tags[start:end], tags[end][2:]) == ([f"E-{name}"], name)
            kept += 1
    assert kept
    assert len(top.Tokens(["E-A", "I-A"], top.IOE1).entities) == 2


@quiet
@pytest.mark.parametrize("run", RUNS)
def test_wnut17_runs(data, run):
    true, pred = wnut_tags(data, run)
    assert round(100 * ours.f1_score(true, pred), 2) == RUNS[run]
    assert ours.classification_report(true, pred, 4) == peer.classification_report(true, pred, 4)
    expected = peer.classification_report(true, pred, output_dict=True, mode="strict", scheme=peer_scheme.IOB2)
    assert ours.classification_report(true, pred, output_dict=True, mode="strict", scheme=top.IOB2) == expected


def test_scheme_objects():
    sentences = [["B+PER", "I+PER", "O"], ["B+A+B"]]
    mine, theirs = (m.Entities(sentences, m.IOB2, delimiter="+") for m in (our_scheme, peer_scheme))
    assert repr(mine.entities) == repr(theirs.entities)
    assert mine.unique_tags == theirs.unique_tags
    assert mine.filter("PER") == {top.Entity(0, 0, 2, "PER")}
    assert top.Tokens(["A-S"], top.IOBES, suffix=True, sent_id=7).entities == [top.Entity(7, 0, 1, "A")]


@pytest.mark.parametrize(
    ("tags", "scheme"),
    [
        ("B-A I-A", "IOB2"),
        ("I-A E-A", "IOE2"),
        ("B-A E-A", "IOBES"),
        ("S-A O", "IOBES"),
        ("U-A O", "BILOU"),
        ("O", "IOB2"),
    ],
)
def test_auto_detect(tags, scheme):
    assert top.auto_detect([tags.split()]) is getattr(top, scheme)


def test_sample_weight_counts():
    true, pred = [["B-A"], ["B-A"]], [["B-A"], ["O"]]
    assert ours.recall_score(true, pred, sample_weight=[9, 1]) == 0.9
    assert ours.classification_report(true, pred, sample_weight=[0.5, 0.25]).endswith("0.80      0.75\n")


@quiet
def test_whole_weights_equal_repeating_the_sentences():
    rng = random.Random(1)
    for _ in range(30):
        true, pred = random_sides(rng, "IB", suffix=False)
        true[0], pred[0] = ["O", *true[0]], ["O", *pred[0]]
        weights = [rng.randint(1, 3) for _ in true]
        repeated = ([row for row, n in zip(side, weights, strict=True) for _ in range(n)] for side in (true, pred))
        assert top.hub_metric(true, pred, sample_weight=weights) == top.hub_metric(*repeated)


def test_default_mode_reads_bilou_and_bare_types():
    assert ours.f1_score([["U-A", "U-A"]], [["B-A", "L-A"]]) == 0
    assert get_entities(["ORG", "ORG", "O", "PER"]) == [("ORG", 0, 1), ("PER", 3, 3)]


@quiet
def test_strict_mode_without_a_scheme_is_strict_everywhere():
    true, pred = [["B-A", "I-A"]], [["I-A", "I-A"]]
    assert ours.f1_score(true, pred, mode="strict") == 0
    assert ours.classification_report(true, pred, mode="strict", output_dict=True)["A"]["f1-score"] == 0
    assert ours.f1_score(true, pred, scheme=top.IOB2) == 1
    assert ours.precision_score([["O"]], [["S-A"]], mode="strict", zero_division=1) == 0


@pytest.mark.parametrize("sides", [[], [[]], [["O"]]])
def test_no_entities(sides):
    assert ours.f1_score(sides, sides, average="macro", zero_division=0) == 0
    assert ours.f1_score(sides, sides, average="macro", zero_division=1, mode="strict") == 1
    with pytest.warns(SpanEvalWarning, match="zero_division"):
        assert "macro avg       0.00      0.00      0.00         0" in ours.classification_report(sides, sides)


@pytest.mark.parametrize(("name", "average"), list(product(SCORES, ("micro", "macro"))))
def test_warns_when_seqeval_does(name, average):
    for true, pred in product([[["B-A"]], [["B-B"]], [["O"]]], [[["B-A"]]]):
        for sides in ((true, pred), (pred, true)):
            warned = []
            for module in (ours, peer):
                with warnings.catch_warnings(record=True, action="always") as caught:
                    getattr(module, name)(*sides, average=average)
                warned.append(bool(caught))
            assert warned[0] == warned[1]


def test_dropping_gold_warns():
    with pytest.warns(SpanEvalWarning, match="left out 1 true entities"):
        assert ours.recall_score([["I-A", "B-A"]], [["O", "B-A"]], mode="strict", scheme="IOB2") == 1


def test_hub_metric_gives_plain_numbers():
    scores = top.hub_metric([["B-A", "O", "B-B"]], [["B-A", "O", "O"]], zero_division=0, scheme="IOB2")
    assert scores == {
        "A": {"precision": 1.0, "recall": 1.0, "f1": 1.0, "number": 1},
        "B": {"precision": 0.0, "recall": 0.0, "f1": 0.0, "number": 1},
        "overall_precision": 1.0,
        "overall_recall": 0.5,
        "overall_f1": 2 / 3,
        "overall_accuracy": 2 / 3,
    }
    assert repr(json.loads(json.dumps(scores))) == repr(scores)


def test_arrays_and_tuples_work_and_the_functions_pickle():
    f1_score = pickle.loads(pickle.dumps(ours.f1_score))
    assert f1_score(np.array([["B-A", "O"]]), (("B-A", "O"),)) == 1
    assert ours.accuracy_score(np.array([[1, 2], [3, 9]]), [[1, 2], [3, 4]]) == 0.75


def test_a_type_name_cannot_steer_the_terminal():
    assert "\x1b" not in ours.classification_report([["B-\x1b[2J"]], [["B-\x1b[2J"]])


@pytest.mark.parametrize(
    ("true", "pred", "options", "message"),
    [
        ([["B-A"]], [["B-A"]], {"mode": "stirct"}, "Did you mean 'strict'"),
        ([["B-A"]], [["B-A"]], {"scheme": "IOB3"}, "scheme='IOB3' is unknown"),
        ([["B-A"]], [["B-A"]], {"average": "samples"}, "average='samples' is unknown"),
        ([["B-A"]], [["B-A"]], {"zero_division": "0"}, "the number 0 or 1"),
        ([["B-A"]], [["B-A"]], {"sample_weight": [1, 1]}, "each of the 1 sentences"),
        ([["B-A"]], [["B-A"]], {"sample_weight": [-1]}, "0 or more"),
        ([["B-A"]], [["B-A"]], {"sample_weight": [0]}, "not only zeros"),
        ([["B-A"]], [["S-A"]], {"mode": "strict", "scheme": "IOB2"}, r"predictions\[0\]\[0\]: 'S-A' is no IOB2 tag"),
        ([["I-A"]], [["I-A"]], {"mode": "strict"}, "Name the `scheme`"),
        ([["B-A"]], [["B-A", "O"]], {}, r"predictions\[0\]: there are 2 tags, and 1 in the gold"),
        ([["B-A"]], [], {}, "1 documents and the predictions 0"),
        (["B-A"], ["B-A"], {}, r"gold\[0\]: 'B-A' is not a list of tags"),
        ([["O", -100]], [["O", "O"]], {}, r"gold\[0\]\[1\]: -100 is not a tag"),
        (np.array([[0, 1]]), np.array([[0, 1]]), {}, "Turn ids into names"),
    ],
)
def test_bad_input(true, pred, options, message):
    with pytest.raises(SpanEvalError, match=message):
        ours.f1_score(true, pred, **options)


def test_accuracy_compares_lengths():
    with pytest.raises(SpanEvalError, match="there are 1 tags, and 2 in the gold"):
        ours.accuracy_score(["O", "O"], ["O"])
