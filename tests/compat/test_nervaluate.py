"""The nervaluate drop-in against nervaluate 1.2.1, and the right values where nervaluate fails."""

import importlib
import inspect
import random
from dataclasses import asdict, astuple

import nervaluate as peer
import numpy as np
import pytest

import spaneval
from spaneval import SpanEvalError, SpanEvalWarning
from spaneval.compat import nervaluate as ours
from tests.compat.wnut import RUNS, wnut_tags

SCENARIOS = ("strict", "partial", "ent_type", "exact")
LABELS = ["A", "B", "a-longer-label"]


def dicts(notation):
    """'A0-3 B5-5' as one document."""
    ends = ((span[0], *map(int, span[1:].split("-"))) for span in notation.split())
    return [{"label": label, "start": start, "end": end} for label, start, end in ends]


def random_dicts(rng, n_docs):
    def span():
        start = rng.randrange(14)
        return {"label": rng.choice([*LABELS, "unscored"]), "start": start, "end": start + rng.randrange(5)}

    true = [[span() for _ in range(rng.randrange(6))] for _ in range(n_docs)]
    pred = [[s for s in row if rng.random() < 0.6] + [span() for _ in range(rng.randrange(4))] for row in true]
    return true, [rng.sample(row, len(row)) for row in pred]


def random_tags(rng, n_docs):
    tags = ["O", "O", *(f"{marker}-{label}" for marker in "BI" for label in LABELS)]
    true = [rng.choices(tags, k=rng.randint(1, 9)) for _ in range(n_docs)]
    return true, [[tag if rng.random() < 0.7 else rng.choice(tags) for tag in row] for row in true]


def as_conll(documents):
    return "\n\n".join("\n".join(f"word\t{tag}\tignored" for tag in row) for row in documents) + "\n"


def plain(value):
    """Results as nested dicts, with every number's type showing."""
    if isinstance(value, dict):
        return {key: plain(inner) for key, inner in value.items()}
    return repr(asdict(value))


def counts(true, pred, scenario, **options):
    evaluator = ours.Evaluator([dicts(true)], [dicts(pred)], ["A", "B"], **options)
    return astuple(evaluator.evaluate()["overall"][scenario])[:5]


def assert_same(mine, theirs):
    expected = theirs.evaluate()
    theirs.evaluate = lambda: expected  # each of its reports would score everything again
    assert plain(mine.evaluate()) == plain(expected)
    assert repr((mine.true, mine.pred)) == repr((theirs.true, theirs.pred))
    assert mine.summary_report() == theirs.summary_report()
    assert mine.results_to_csv() == theirs.results_to_csv()
    for scenario, digits in zip(SCENARIOS, (0, 2, 4, 20), strict=True):
        options = {"mode": "entities", "scenario": scenario}
        assert mine.summary_report(**options, digits=digits) == theirs.summary_report(**options, digits=digits)
        # nervaluate's order of labels varies from process to process.
        assert sorted(mine.results_to_csv(**options).split("\r\n")) == sorted(
            theirs.results_to_csv(**options).split("\r\n")
        )


@pytest.mark.filterwarnings("ignore:`tags` names none")
@pytest.mark.parametrize("loader", ["dict", "list", "conll"])
def test_random_documents_score_as_in_nervaluate(loader):
    rng = random.Random(loader)
    for _ in range(60):
        sides = (random_dicts if loader == "dict" else random_tags)(rng, rng.randint(1, 25))
        sides = tuple(map(as_conll, sides)) if loader == "conll" else sides
        tags, percentage = rng.sample([*LABELS, "absent"], rng.randint(1, 4)), rng.choice([1, 1, 34, 50, 100])
        assert_same(
            ours.Evaluator(*sides, tags, "default", percentage), peer.Evaluator(*sides, tags, loader, percentage)
        )


@pytest.mark.parametrize("run", RUNS)
def test_wnut17_runs(data, run):
    true, pred = wnut_tags(data, run)
    tags = sorted({tag[2:] for row in true for tag in row} - {""})
    evaluator = ours.Evaluator(true, pred, tags)
    assert_same(evaluator, peer.Evaluator(true, pred, tags))
    assert round(100 * evaluator.evaluate()["overall"]["strict"].f1, 2) == RUNS[run]


@pytest.mark.parametrize("name", ["StrictEvaluation", "ExactEvaluation", "PartialEvaluation", "EntityTypeEvaluation"])
def test_strategy_classes(name):
    for true, pred in zip(*random_dicts(random.Random(0), 80), strict=True):
        outcomes = [
            getattr(module.strategies, name)(40).evaluate(
                *([module.entities.Entity(**span) for span in side] for side in (true, pred)), LABELS, 7
            )
            for module in (ours, peer)
        ]
        assert repr(outcomes[0]) == repr(outcomes[1])


@pytest.mark.parametrize("colors", [False, True])
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_index_reports_are_nervaluates_where_it_shows_the_right_spans(scenario, colors):
    true, pred = [dicts("A0-1 A4-6"), dicts("A2-2")], [dicts("A0-1 A5-6 A9-9"), dicts("A2-2")]
    for mode in ("overall", "entities"):
        reports = [m.Evaluator(true, pred, ["A"]).summary_report_indices(mode, scenario, colors) for m in (ours, peer)]
        assert reports[0] == reports[1]


def test_index_reports_show_the_entity_that_the_index_means():
    def rows(true, pred, mode):
        report = ours.Evaluator([dicts(true)], [dicts(pred)], ["A", "B"]).summary_report_indices(mode)
        return [" ".join(line.split()) for line in report.splitlines() if "Label=" in line]

    assert rows("A0-0 A2-2", "C7-7 A0-0", "overall") == [
        "Correct 0 0 Label=A, Start=0, End=0",
        "Missed 0 1 Label=A, Start=2, End=2",
    ]
    assert rows("A0-0 B2-2", "A0-0 B2-2", "entities")[1] == "Correct 0 0 Label=B, Start=2, End=2"
    assert rows("B3-4", "", "overall") == ["Missed 0 0 Label=B, Start=3, End=4"]


def test_utilities():
    tags, _ = random_tags(random.Random(0), 40)
    text = as_conll(tags).replace("\n\n", "\n\n\n", 2)
    assert ours.list_to_spans(tags) == peer.list_to_spans(tags)
    assert ours.collect_named_entities(tags[0]) == peer.collect_named_entities(tags[0])
    assert ours.conll_to_spans(text) == peer.conll_to_spans(text)
    for items in ([], [""], ["a"], ["", "a", "", "", "b", "c", ""], ["a", "|", "", "b"]):
        assert ours.split_list(items) == peer.split_list(items)
        assert ours.split_list(items, ["|"]) == peer.split_list(items, ["|"])
    assert ours.find_overlap(range(4), range(2, 9)) == {2, 3}
    assert ours.clean_entities({"label": "A", "start": 1, "end": 2, "token_end": 0}) == dicts("A1-2")[0]
    for name, data in (("ListLoader", tags), ("ConllLoader", as_conll(tags)), ("DictLoader", [dicts("B3-4 A0-0"), []])):
        assert repr(getattr(ours, name)().load(data)) == repr(getattr(peer.loaders, name)().load(data))


@pytest.mark.parametrize("module", ["evaluator", "entities", "utils", "loaders", "strategies"])
def test_every_name_imports_from_its_module_and_from_the_top(module):
    theirs, mine = (importlib.import_module(f"{package.__name__}.{module}") for package in (peer, ours))
    for name, value in vars(theirs).items():
        if getattr(value, "__module__", None) == theirs.__name__:
            assert getattr(mine, name) is getattr(ours, name)
            expected = list(inspect.signature(value).parameters)
            assert list(inspect.signature(getattr(ours, name)).parameters)[: len(expected)] == expected


def test_one_option_gives_the_optimal_pairing():
    assert counts("A0-1", "A0-0 A0-1", "strict") == (0, 1, 0, 0, 1)
    assert counts("A0-1", "A0-0 A0-1", "strict", matching="one_to_one") == (1, 0, 0, 0, 1)
    sides = random_dicts(random.Random(0), 300)
    overall = ours.Evaluator(*sides, LABELS, matching="one_to_one").evaluate()["overall"]
    results = spaneval.evaluate(*(spaneval.to_documents(side, inclusive_end=True) for side in sides), None, LABELS)
    expected = {scenario: results.metrics(scenario).f1 for scenario in SCENARIOS}
    assert {scenario: overall[scenario].f1 for scenario in SCENARIOS} == pytest.approx(expected)


def test_an_entity_free_first_document_and_no_documents():
    assert ours.Evaluator([[], []], [[], dicts("A0-0")], ["A"]).evaluate()["overall"]["strict"].spurious == 1
    nothing = ours.Evaluator([], [], ["A"], "list")
    assert_same(nothing, peer.Evaluator([], [], ["A"], "list"))
    assert nothing.summary_report_indices().count("None") == 5


@pytest.mark.parametrize("tags", ["B-A E-A S-A", "B-A L-A U-A"])
def test_other_schemes_are_read_rightly(tags):
    assert ours.collect_named_entities(tags.split()) == dicts("A0-1 A2-2")


@pytest.mark.parametrize("text", ["a\tB-A\r\nb\tI-A\r\n\r\nc\tS-B\r\n", "\n\na\tB-A\nb\tI-A \n\t\n\n\nc\tB-B\n\n"])
def test_conll_as_it_is_really_saved(text):
    assert ours.ConllLoader().load(text) == [[ours.Entity("A", 0, 1)], [ours.Entity("B", 0, 0)]]


def test_conll_sides_with_different_tokens_warn():
    with pytest.warns(SpanEvalWarning, match="there are 2 tags, and 1 in the gold"):
        ours.Evaluator("a\tB-A", "x\tO\na\tB-A", ["A"])


def test_every_whole_percentage_is_met_exactly():
    for percentage in range(1, 100):
        assert counts("A0-99", f"A0-{percentage - 1}", "ent_type", min_overlap_percentage=percentage)[0] == 1
        assert counts("A0-99", f"A0-{percentage - 1}", "ent_type", min_overlap_percentage=percentage + 1)[0] == 0


def test_only_the_three_keys_are_read_and_one_label_may_be_a_string():
    span = {"label": "PER", "start": np.int64(0), "end": 0, "entity_type": "LOC", "score": "high", "text": "Kim"}
    assert ours.Evaluator([[span]], [[span]], "PER").evaluate()["entities"]["PER"]["strict"].correct == 1
    with pytest.warns(SpanEvalWarning, match="names none of the labels"):
        ours.Evaluator([[span]], [[span]], ["B-PER"]).evaluate()


def test_changes_to_the_attributes_count():
    evaluator = ours.Evaluator([dicts("A0-1 B3-3")], [dicts("A0-0")], ["A", "B"])
    evaluator.pred[0][0].end = 1
    evaluator.tags = ["A"]
    assert evaluator.evaluate()["overall"]["strict"].f1 == 1


def test_a_users_own_strategy_is_asked():
    sides = random_dicts(random.Random(0), 20)
    evaluators = [module.Evaluator(*sides, LABELS, "dict") for module in (ours, peer)]
    for evaluator, module in zip(evaluators, (ours, peer), strict=True):

        class FirstOnly(module.strategies.PartialEvaluation):
            def evaluate(self, true_entities, pred_entities, tags, instance_index=0):
                return super().evaluate(true_entities, pred_entities[:1], tags, instance_index)

        evaluator.strategies["partial"] = FirstOnly()
    assert_same(*evaluators)


def test_csv_file_and_labels_that_stay_text(tmp_path):
    side = [[{"label": label, "start": 0, "end": 0} for label in ("=1+1", "\x1b[2J")]]
    evaluator = ours.Evaluator(side, side, ["=1+1", "\x1b[2J"])
    assert evaluator.results_to_csv("entities", file_path=tmp_path / "out.csv") is None
    assert (tmp_path / "out.csv").read_bytes().endswith(b"\r\n'=1+1,1,0,0,0,0,1.0,1.0,1.0\r\n")
    assert "\x1b" not in evaluator.summary_report("entities") + evaluator.summary_report_indices("entities")


@pytest.mark.parametrize(
    ("true", "pred", "options", "message"),
    [
        ([dicts("A3-1")], [[]], {}, r"gold\[0\]\[0\]: .* 0 <= 'start' <= 'end'"),
        ([[], []], [[], [{"start": 0, "end": 1}]], {}, r"predictions\[1\]\[0\]: .* needs a 'label'"),
        ([dicts("A0-0")], [], {}, "1 documents and the predictions 0"),
        ([dicts("A0-0")], [["B-A"]], {}, r"predictions\[0\]\[0\]: 'B-A' is not a dict"),
        (dicts("A0-0"), dicts("A0-0"), {"loader": "dict"}, "is not a document"),
        ([["B-A"]], [["B-A", "O"]], {}, "there are 2 tags, and 1 in the gold"),
        ([[1]], [[1]], {}, "Turn ids into names"),
        ("a\tO\nb B-A", "a\tO", {}, "gold: line 2, 'b B-A', has no tab"),
        ("a\tO", [["O"]], {}, "predictions: CoNLL data is one string"),
        ([[]], [[]], {"loader": "lists"}, "Did you mean 'list'"),
        ([[]], [[]], {"min_overlap_percentage": 0.5}, "from 1 to 100"),
        ([[]], [[]], {"matching": "many_to_many"}, "Choose from: 'nervaluate', 'one_to_one'"),
    ],
)
def test_bad_input(true, pred, options, message):
    with pytest.raises(SpanEvalError, match=message):
        ours.Evaluator(true, pred, ["A"], **options)


@pytest.mark.parametrize("report", ["summary_report", "summary_report_indices", "results_to_csv"])
@pytest.mark.parametrize("options", [{"mode": "all"}, {"mode": "entities", "scenario": "loose"}])
def test_bad_report_options(report, options):
    with pytest.raises(SpanEvalError, match="is unknown"):
        getattr(ours.Evaluator([["O"]], [["O"]], ["A"]), report)(**options)
