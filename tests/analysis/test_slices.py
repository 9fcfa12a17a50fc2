import datasets
import numpy as np
import pandas as pd
import pytest

import spaneval
from spaneval import SpanEvalError
from tests.analysis.corpora import PAIRING_STRATEGIES, confident_corpus, marked, real_run, tolerate_warnings
from tests.oracle import FIELDS, STRATEGIES, random_corpus, spans

pytestmark = tolerate_warnings
TEXT = "Kim flew from New  York to Port Alba with kim"


@pytest.fixture
def flight():
    true = marked(TEXT, ("PER", "Kim"), ("LOC", "New  York"), ("LOC", "Port Alba"), ("PER", "kim"))
    return spaneval.evaluate(true, marked(TEXT, ("PER", "Kim"), ("LOC", "New  York"), ("LOC", "Alba")), texts=TEXT)


@pytest.fixture
def three():
    true = spaneval.to_documents([spans("A0:1"), spans("A0:1 A2:3"), []], ids=[7, 8, 9])
    return spaneval.evaluate(true, [spans("A0:1"), spans("A0:1"), spans("A0:1")])


def counts(frame):
    return {name: (row["correct"], row["possible"], row["actual"]) for name, row in frame.iterrows()}


@pytest.mark.parametrize("strategy", [*STRATEGIES, {"A": "contains"}], ids=str)
def test_a_slice_of_documents_equals_scoring_them_alone(strategy):
    texts, true, pred = confident_corpus(1, 60)
    frame = spaneval.evaluate(true, pred, texts=texts).slices([doc % 3 for doc in range(60)], strategy)
    for first in range(3):
        alone = spaneval.evaluate(true[first::3], pred[first::3], texts=texts[first::3]).metrics(strategy)
        assert frame.loc[first].to_dict() == pytest.approx({"documents": 20, **alone.to_dict()})


@pytest.mark.parametrize(
    "by",
    [
        ["web", "news", "web"],
        np.array(["web", "news", "web"]),
        pd.Series(["web", "news", "web"], index=[2, 0, 1]),
        pd.Series(["web", "news", "web"], dtype="category"),
        datasets.Dataset.from_dict({"source": ["web", "news", "web"]})["source"],
        {"9": "web", 8: "news", 7: "web", 6: "mail"},
    ],
    ids=lambda by: type(by).__name__,
)
def test_values_in_any_container(three, by):
    assert counts(three.slices(by)) == {"news": (1, 2, 1), "web": (1, 1, 2)}


@pytest.mark.parametrize("by", [["web", None, "web"], [1, "a", 1], [("en", 1), ("de", 1), ("en", 1)]])
def test_no_document_is_lost_whatever_its_value(three, by):
    assert sorted(three.slices(by)["documents"]) == [1, 2]


def test_length(flight):
    assert counts(flight.slices("length")) == {"3-4": (1, 2, 2), "9-16": (1, 2, 1)}
    assert counts(flight.slices("length", bins=[4, 9])) == {"1-3": (1, 2, 1), "4-8": (0, 0, 1), "9+": (1, 2, 1)}
    assert counts(flight.slices("words")) == {"1": (1, 2, 2), "2": (1, 2, 1)}


def test_a_prediction_goes_where_its_credit_goes(flight):
    assert counts(flight.slices("words", "ent_type")) == {"1": (1, 2, 1), "2": (2, 2, 2)}


def test_bare_tags_are_measured_in_tokens():
    results = spaneval.evaluate([["B-A", "I-A", "B-A"]], [["B-A", "I-A", "O"]])
    assert counts(results.slices("length")) == {"1": (0, 1, 0), "2": (1, 1, 1)}
    with pytest.raises(SpanEvalError, match="needs the text of every entity"):
        results.slices("words")


def test_seen_mentions_match_by_their_words_in_the_same_case(flight):
    train = spaneval.adapters.from_tags([["B-ORG", "I-ORG", "B-PER"]], tokens=[["New", "York", "Kim"]])
    expected = {"seen": (2, 2, 2), "unseen": (0, 2, 1)}
    assert counts(flight.slices("seen", train=train)) == expected
    assert counts(flight.slices("seen", train={"Kim", "New York"})) == expected


def test_a_strict_slice_of_entities_equals_scoring_them_alone():
    _, true, pred = random_corpus(2, 300)
    frame = spaneval.evaluate(true, pred).slices("length", bins=[1, 3])
    for label, sizes in (("1-2", range(3)), ("3+", range(3, 99))):
        sides = ([[span for span in doc if span.end - span.start in sizes] for doc in side] for side in (true, pred))
        alone = spaneval.evaluate(*sides).metrics()
        assert counts(frame)[label] == (alone.correct, alone.possible, alone.actual)


@pytest.mark.parametrize("matching", [None, "many_to_many", "nervaluate"])
def test_slices_of_entities_sum_to_the_scores(matching):
    texts, true, pred = confident_corpus(3, 100)
    results = spaneval.evaluate(true, pred, texts=texts, matching=matching)
    for strategy in PAIRING_STRATEGIES:
        frame, overall = results.slices("length", strategy), results.metrics(strategy)
        assert frame[list(FIELDS)].sum().tolist() == pytest.approx([getattr(overall, field) for field in FIELDS])
        assert frame["precision"].max() <= 1


def test_wnut_entities_are_nearly_all_unseen(data):
    train, results = spaneval.read(data / "wnut17" / "wnut17train.conll"), real_run(data, "uh_ritual")
    known = {entity.original_text for document in train for entity in document}
    seen = sum(entity.original_text in known for document in results._corpus.true for entity in document)
    frame = results.slices("seen", train=train)
    assert frame["possible"].tolist() == [seen, 1079 - seen]
    assert frame[["correct", "actual"]].sum().tolist() == [355, 617]


@pytest.mark.parametrize(
    ("by", "options", "message"),
    [
        ("lenght", {}, "Did you mean 'length'"),
        (["a"], {}, "3 documents were scored and `by` has 1 values"),
        ({7: "a"}, {}, "no value for the id '8'"),
        (pd.Series(["a", "b", "c"], index=[9, 8, 7]), {}, "ids in another order"),
        ([["a"], ["b"], ["c"]], {}, "one plain value"),
        (3, {}, "a value for each document"),
        ("seen", {}, "go together"),
        ("length", {"train": ["Kim"]}, "go together"),
        ("seen", {"train": [[("A", 0, 1)]]}, "documents with their texts"),
        ("seen", {"train": spaneval.to_documents([spans("A0:1")])}, "`train` has no texts"),
        ("length", {"bins": [3, 2]}, "rising"),
        ([1, 2, 3], {"bins": [1]}, "`bins` is for"),
        ("length", {"strategy": "text_coverage"}, "no single pairing"),
    ],
)
def test_refusals(three, by, options, message):
    with pytest.raises(SpanEvalError, match=message):
        three.slices(by, **options)
