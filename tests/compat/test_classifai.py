"""The classifai drop-in, on stores shaped like classifai's and on real FAISS ones. scikit-learn is the reference."""

import pickle
import random
import runpy
import sys
import types
import weakref

import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, precision_recall_fscore_support

import spaneval
from spaneval import SpanEvalError, SpanEvalWarning
from spaneval.compat.classifai import ClassifaiError, EvaluationError, InvalidMetricError
from spaneval.compat.classifai.evaluation import Evaluation
from spaneval.compat.classifai.evaluation.main import MetricType, parse_metrics
from spaneval.compat.classifai.evaluation.metrics import ClassificationMacroF1, Metric, MetricResult
from spaneval.hf.cards import update_dataset_card
from tests.conftest import ROOT

METRICS = ["accuracy", "macro_precision", "macro_recall", "macro_f1"]


class Store:
    """Answers query i with `labels[i]`, and leaves it out where that is None."""

    def __init__(self, labels):
        self.labels, self.calls = list(labels), []

    def search(self, query, n_results=10, batch_size=8):
        self.calls.append((type(query), query["id"].tolist(), n_results, batch_size))
        rows = zip(query["id"], query["query"], self.labels, strict=True)
        hits = [(id_, text, label, "a known text", 1, 0.5, "extra") for id_, text, label in rows if label is not None]
        columns = ["query_id", "query_text", "doc_label", "doc_text", "rank", "score", "metadata"]
        return pd.DataFrame(hits[::-1], columns=columns)


def answering(answer):
    return types.SimpleNamespace(search=lambda query, n_results, batch_size: answer)


def truths(labels, index=None):
    return pd.DataFrame({"text": [f"query {i}" for i in range(len(labels))], "label": list(labels)}, index=index)


def figures(true, store, **options):
    return Evaluation(truths(true, **options), METRICS).evaluate([store], ["store"]).loc["store"].tolist()


def test_the_table(capsys):
    evaluation, stores = Evaluation(truths("AABA"), ["Macro_F1", "accuracy"], 3), [Store("AABA"), Store("ACBB")]
    table = evaluation.evaluate(stores, ["right", "half"])
    assert table.round(4).to_dict("split") == {
        "index": ["right", "half"],
        "columns": ["macro_f1", "accuracy"],
        "data": [[1, 1], [0.3889, 0.5]],
    }
    assert stores[0].calls == [(pd.DataFrame, ["0", "1", "2", "3"], 1, 3)]
    assert evaluation.metric_results == table.loc["half"].to_dict()
    assert list(evaluation.parsed_metrics) == ["Macro_F1", "accuracy"]
    assert capsys.readouterr().out == "Processing VectorStore: right\nProcessing VectorStore: half\n"


def test_the_store_may_choose_its_own_batch_size():
    store = Store("AB")
    assert Evaluation(truths("AA"), ["accuracy"], batch_size=None).evaluate([store], ["s"])["accuracy"]["s"] == 0.5
    assert store.calls[0][-1] is None


def test_random_labels_score_as_in_scikit_learn():
    rng = random.Random(0)
    for _ in range(40):
        true = ["A", *rng.choices("ABCD", k=rng.randrange(15))]
        pred = ["A", *rng.choices([*"ABCE", None], k=len(true) - 1)]
        filled, labels = [label or "none" for label in pred], sorted({*true, *pred} - {None})
        macro = precision_recall_fscore_support(true, filled, labels=labels, average="macro", zero_division=0)
        assert figures(true, Store(pred)) == pytest.approx([accuracy_score(true, filled), *macro[:3]])


def test_a_repeated_index_joins_no_rows():
    assert figures("AB", Store("AB"), index=[0, 0])[0] == 1


@pytest.mark.parametrize(
    "store", [Store([2, None]), answering({"query_id": [0, 1], "doc_label": [2, None]}), Store([" 2", ""])]
)
def test_a_query_without_a_hit_is_wrong(store):
    assert figures([2, 3], store)[0] == 0.5
    assert figures([2, 3], Store([None, None])) == [0, 0, 0, 0]


def test_the_lowest_rank_is_the_prediction():
    hits = {"query_id": ["0", "0", "1", "1"], "doc_label": list("XABX"), "rank": [10, 2, 0, 1]}
    assert figures("AB", answering(hits))[0] == 1


def test_a_store_gets_the_input_class_that_it_insists_on(monkeypatch):
    class VectorStoreSearchInput(pd.DataFrame):
        pass

    class Hinted(Store):
        def search(self, query: VectorStoreSearchInput, n_results=10, batch_size=8):
            return super().search(query, n_results, batch_size)

    class Base(Store):
        __module__ = "indexers"

        def search(self, query: "OnlyKnownToTypeCheckers", n_results=10, batch_size=8):  # noqa: F821
            return super().search(query, n_results, batch_size)

    class UsersOwn(Base):
        pass

    monkeypatch.setitem(sys.modules, "indexers", types.SimpleNamespace(VectorStoreSearchInput=VectorStoreSearchInput))
    for store in (Hinted("A"), UsersOwn("A")):
        assert figures("A", store)[0] == 1
        assert store.calls[0][0] is VectorStoreSearchInput


def test_built_stores_live_one_at_a_time():
    built = []

    def build():
        assert not any(reference() for reference in built)
        store = Store("A")
        store.cycle = store
        built.append(weakref.ref(store))
        return store

    class SelfBuilding(Store):
        def __init__(self):
            super().__init__("A")

    table = Evaluation(truths("A"), "accuracy").evaluate([build, build, SelfBuilding], ["a", "b", "c"])
    assert (len(built), table["accuracy"].sum()) == (2, 3)


def test_each_stores_rows_are_kept_and_go_to_compare_and_a_card(tmp_path):
    from datasets import Dataset

    given = Dataset.from_dict({"qid": [7, 7, 9], "text": ["one", "", "three"], "label": ["A", "A", "B"]})
    evaluation = Evaluation(given, METRICS)
    table = evaluation.evaluate([Store(["A", "B", None]), Store("AAB")], ["weak", "strong"])
    rows = evaluation.query_results["weak"]
    assert rows[["qid", "query_text", "ground_truth_label", "doc_label", "metadata"]].fillna("-").values.tolist() == [
        ["7", "one", "A", "A", "extra"],
        ["7", "", "A", "B", "extra"],
        ["9", "three", "B", "-", "-"],
    ]
    assert evaluation.results["weak"].errors()["kind"].tolist() == ["wrong_type", "missed"]
    comparison = spaneval.compare(None, evaluation.results)
    assert comparison.to_pandas()["recall"].to_dict() == table["accuracy"].to_dict()
    update_dataset_card(comparison, tmp_path / "README.md")
    assert "33.33" in (tmp_path / "README.md").read_text()


def test_metrics_on_their_own_and_a_users_own():
    class Answered(Metric):
        def evaluate(self, eval_data):
            return MetricResult("answered", eval_data["doc_label"].notna().mean())

    rows = pd.DataFrame({"ground_truth_label": list("AABA"), "doc_label": list("ACBB")})
    assert repr(ClassificationMacroF1().evaluate(rows)) == "macro_f1: 0.3889"
    assert type(parse_metrics(["MACRO_f1"])["MACRO_f1"]) is MetricType.MACRO_F1.value
    evaluation = Evaluation(truths("AB"), [])
    evaluation.parsed_metrics["answered"] = Answered()
    assert evaluation.evaluate([Store(["A", None])], ["a"]).loc["a", "answered"] == 0.5


def test_labels_that_can_never_agree_warn():
    with pytest.warns(SpanEvalWarning, match="'2' beside '2.0'"):
        assert figures([2.0], Store([2]))[0] == 0


def test_saving(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Evaluation(truths("AB"), ["accuracy"]).evaluate([Store("AA")], ["a"])
    assert not list(tmp_path.iterdir())
    Evaluation(truths("AB"), ["accuracy"]).evaluate([Store("AA")], ["=1+1"], "new/out.csv")
    assert (tmp_path / "new/out.csv").read_text() == "vectorstore_name,accuracy\n'=1+1,0.5\n"
    for labels in ("AA", "AB"):
        Evaluation(truths("AB"), ["accuracy"], save_output=True).evaluate([Store(labels)], ["a"], overwrite=True)
    assert (tmp_path / "evaluation_results.csv").read_text().endswith("a,1.0\n")


@pytest.mark.parametrize(
    ("path", "message"),
    [("out.txt", "ends in .csv"), ("old.csv", "Set `overwrite`"), ("old.csv/out.csv", "cannot write")],
)
def test_the_path_is_checked_before_any_search(tmp_path, path, message):
    (tmp_path / "old.csv").write_text("kept")
    store = Store("A")
    with pytest.raises(SpanEvalError, match=message) as caught:
        Evaluation(truths("A"), METRICS).evaluate([store], ["a"], tmp_path / path)
    assert not store.calls
    assert isinstance(caught.value, ClassifaiError) == (message == "cannot write")


@pytest.mark.parametrize(
    ("store", "message"),
    [
        (lambda: 1 / 0, "could not be built: division by zero"),
        (lambda: "no store", "could not be searched"),
        (answering(None), "no column 'query_id'"),
        (answering({"query_id": ["q1"], "doc_label": ["A"]}), "the id 'q1', which no query has"),
    ],
)
def test_a_failing_store_is_named_and_loses_nothing(tmp_path, store, message):
    (tmp_path / "old.csv").write_text("kept")
    evaluation = Evaluation(truths("A"), METRICS)
    with pytest.raises(EvaluationError, match=f"the store 'bad' .*{message}") as caught:
        evaluation.evaluate([Store("A"), store], ["good", "bad"], tmp_path / "old.csv", overwrite=True)
    details = pickle.loads(pickle.dumps(caught.value)).to_dict()
    assert (details["error"], details["context"]["vectorstore_name"]) == ("evaluation_error", "bad")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["kept"]
    assert list(evaluation.query_results) == ["good"]


@pytest.mark.parametrize(
    ("stores", "names", "message"),
    [
        (["store"], ["a"], "has no `search`"),
        (Store("A"), ["a"], "must be a list of stores"),
        ([Store("A")], "a", "a list of 1 different strings"),
        ([Store("A")], [1], "a list of 1 different strings"),
        ([Store("A")] * 2, ["a", "a"], "a list of 2 different strings"),
    ],
)
def test_bad_stores_and_names(stores, names, message):
    with pytest.raises(SpanEvalError, match=message):
        Evaluation(truths("A"), METRICS).evaluate(stores, names)


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (truths("A").rename(columns={"label": "Label"}), {}, "Did you mean 'Label'"),
        (truths(["A", None]), {}, "row 1 of `ground_truths` has no label"),
        (truths("A").assign(text=None), {}, "row 0 of `ground_truths` has no text"),
        ([("text", "A")], {}, "Pass a DataFrame"),
        (truths(""), {}, "has no rows"),
        (truths("A"), {"batch_size": 0}, "batch_size=0"),
    ],
)
def test_bad_ground_truths(frame, options, message):
    with pytest.raises(EvaluationError, match=message):
        Evaluation(frame, METRICS, **options).evaluate([Store("A")], ["a"])


def test_an_unknown_metric():
    with pytest.raises(InvalidMetricError, match="Did you mean 'macro_f1'") as caught:
        Evaluation(truths("A"), ["macro-f1"])
    assert caught.value.code == "invalid_metric_error"


@pytest.fixture(scope="module")
def faiss_example():
    return runpy.run_path(str(ROOT / "examples/compare_vector_stores.py"))["main"]


def test_the_faiss_example(faiss_example, capsys):
    accuracy = faiss_example()["accuracy"]
    assert 0.5 < accuracy["trigrams"] < accuracy["all-MiniLM-L6-v2"]
    assert "not significantly behind" in capsys.readouterr().out


@pytest.mark.slow
def test_banking77(faiss_example, data):
    table = faiss_example([data / "banking77/train.csv", data / "banking77/test.csv"])
    assert table.loc["all-MiniLM-L6-v2"].round(4).tolist() == [0.9205, 0.9220, 0.9205, 0.9203]


def test_a_missing_hit_does_not_spoil_labels_that_are_numbers():
    rows = pd.DataFrame({"ground_truth_label": [1, 2, 3, 4], "doc_label": [1, 2, 2, None]})
    assert parse_metrics(["accuracy"])["accuracy"].evaluate(rows).value == 0.5
