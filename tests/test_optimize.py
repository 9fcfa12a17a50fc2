"""The metric under real DSPy, with its dummy LM in place of a model, and the Optuna example."""

import pickle
import re
import runpy

import dspy
import pytest
from dspy.utils.dummies import DummyLM
from pydantic import BaseModel

from spaneval import SpanEvalError, SpanEvalWarning
from spaneval.optimize import dspy_metric
from tests.conftest import ROOT

TEXT = "Kim Berg flew from Oslo to Lima"
GOLD = [("PER", 0, 8), ("LOC", 19, 23), ("LOC", 27, 31)]
PERFECT = {"PER": ["Kim Berg"], "LOC": ["Oslo", "Lima"]}


class Mention(BaseModel):
    text: str
    label: str


class Extract(dspy.Signature):
    """List the entities."""

    text: str = dspy.InputField()
    entities: list[Mention] = dspy.OutputField()


def example(text=TEXT, entities=GOLD):
    return dspy.Example(text=text, entities=entities).with_inputs("text")


def score(output, gold=GOLD, text=TEXT, **options):
    return dspy_metric(**options)(example(text, gold), dspy.Prediction(entities=output))


def listed(**by_label):
    return [{"text": text, "label": label} for label, texts in by_label.items() for text in texts]


EXAMPLES = [
    example("Ann left Porto", listed(PER=["Ann"], LOC=["Porto"])),
    example("Bo likes Graz", listed(PER=["Bo"], LOC=["Graz"])),
    example("It rained", []),
]
# Right on the first and the last; it misses Graz.
ANSWERS = {
    "Bo likes Graz": {"entities": listed(PER=["Bo"])},
    "It rained": {"entities": []},
    "Ann left Porto": {"entities": listed(PER=["Ann"], LOC=["Porto"])},
}


def test_under_evaluate():
    with dspy.context(lm=DummyLM(ANSWERS)):
        outcome = dspy.Evaluate(devset=EXAMPLES, metric=dspy_metric(), num_threads=2)(dspy.Predict(Extract))
    assert [row[2] for row in outcome.results] == [1, 2 / 3, 1]
    assert outcome.score == 88.89


@pytest.mark.parametrize(("threshold", "kept"), [(1.0, [0, 2]), (0.6, [0, 1, 2])])
def test_bootstrapping_keeps_only_good_enough_demonstrations(threshold, kept):
    optimiser = dspy.BootstrapFewShot(metric=dspy_metric(threshold=threshold), max_labeled_demos=0)
    with dspy.context(lm=DummyLM(ANSWERS)):
        program = optimiser.compile(dspy.Predict(Extract), trainset=EXAMPLES)
    assert [demo.text for demo in program.demos] == [EXAMPLES[index].text for index in kept]


@pytest.mark.parametrize(("threshold", "kept"), [(1.0, [0, 2]), (0.6, [0, 1, 2])])
def test_finetuning_keeps_only_good_enough_examples(threshold, kept):
    class Finetuning(dspy.BootstrapFinetune):
        @staticmethod
        def finetune_lms(jobs):
            trained_on.extend(str(row) for job in jobs.values() for row in job["train_data"])
            return {key: job["lm"] for key, job in jobs.items()}

    trained_on, program = [], dspy.Predict(Extract)
    program.set_lm(DummyLM(ANSWERS))
    Finetuning(metric=dspy_metric(threshold=threshold).passes, num_threads=1).compile(program, trainset=EXAMPLES)
    assert [index for index, row in enumerate(EXAMPLES) if row.text in "".join(trained_on)] == kept


def test_gepa_reflects_on_our_feedback_and_keeps_the_better_prompt():
    better = "List people and places too."
    weak, strong = DummyLM(ANSWERS), DummyLM({row.text: {"entities": row.entities} for row in EXAMPLES})

    class Extractor(dspy.Module):
        def __init__(self):
            self.extract = dspy.Predict(Extract)

        def forward(self, text):
            # A dummy LM cannot follow instructions, so the better ones get a better dummy.
            return self.extract(text=text, lm=strong if better in self.extract.signature.instructions else weak)

    reflection = DummyLM([{"new_instruction": f"```\n{better}\n```"}] * 5)
    gepa = dspy.GEPA(
        metric=dspy_metric(), reflection_lm=reflection, max_metric_calls=12, track_stats=True, num_threads=1
    )
    program = gepa.compile(Extractor(), trainset=EXAMPLES, valset=EXAMPLES)
    assert 'LOC was missed (once): "Graz"' in reflection.history[0]["messages"][-1]["content"].replace('\\"', '"')
    assert better in program.extract.signature.instructions
    assert program.detailed_results.val_aggregate_scores == pytest.approx([8 / 9, 1])


def test_each_caller_gets_its_own_kind_of_answer():
    metric, pred = pickle.loads(pickle.dumps(dspy_metric())), dspy.Prediction(entities={"LOC": ["Oslo", "Rome"]})
    assert metric(example(), pred) == metric(example(), pred, None) == 0.4
    assert metric(example(), pred, []) is False
    for answer in (metric(example(), pred, [], "extract", []), metric(example(), pred, None, None, None)):
        assert (type(answer), answer.score) == (dspy.Prediction, 0.4)
        assert '"Rome"' in answer.feedback


@pytest.mark.parametrize(
    "options", [{}, {"strategy": "text_coverage"}, {"goals": {"*": {"strategy": "exact", "recall": 0.5}}}]
)
def test_the_ends_of_the_scale(options):
    assert score(PERFECT, **options) == score([], gold=[], **options) == score(None, gold={}, **options) == 1
    assert score([], **options) == score({"PER": ["Nobody"]}, gold=[], **options) == 0


@pytest.mark.parametrize("occurrences", ["listed", "all"])
def test_the_default_cannot_be_gamed(occurrences):
    words = TEXT.split()
    phrases = [" ".join(words[start:end]) for end in range(len(words) + 1) for start in range(end)]
    assert score({"PER": [TEXT], "LOC": [TEXT]}, occurrences=occurrences) == 0
    assert score({"PER": phrases, "LOC": phrases}, occurrences=occurrences) < 0.11
    assert score({"LOC": ["Oslo"] * 9}, occurrences=occurrences) <= score({"LOC": ["Oslo"]})


@pytest.mark.parametrize("output", [PERFECT, GOLD, listed(**PERFECT), '{"PER": ["Kim Berg"], "LOC": ["Oslo", "Lima"]}'])
@pytest.mark.parametrize("gold", [GOLD, PERFECT])
def test_either_side_may_be_spans_or_mentions(output, gold):
    assert score(output, gold) == 1


def test_options_reach_the_placement_and_the_scorer():
    assert score({"person": ["Kim Burg"]}, fuzzy=True, label_map={"person": "PER"}, ignore_types=["LOC"]) == 1
    assert score([{"text": "Oslo", "label": "LOC", "start": 1, "end": 5}], repair_offsets=True) == 0.5
    twice = {"text": "Bo and Bo", "gold": [("PER", 0, 2), ("PER", 7, 9)]}
    assert (score({"PER": ["Bo"]}, **twice), score({"PER": ["Bo"]}, **twice, occurrences="all")) == (2 / 3, 1)
    metric = dspy_metric(text_field="note", true_field="spans", pred_field="found")
    assert metric(dspy.Example(note=TEXT, spans=GOLD), dspy.Prediction(found=PERFECT)) == 1


def test_goals():
    goals = {"LOC": {"strategy": "strict", "recall": 0.8}, "DATE": {"strategy": "strict", "recall": 1}}
    answer = dspy_metric(goals=goals)(example(), dspy.Prediction(entities={"LOC": ["Oslo"]}), None, "extract", None)
    assert answer.score == 0.625
    assert answer.feedback.startswith("The bottleneck is recall for LOC")
    with pytest.warns(SpanEvalWarning, match="Did you mean 'LOC'"):
        score(PERFECT, goals={"location": goals["LOC"]})


@pytest.mark.parametrize("output", ["Kim Berg, Oslo", '{"error": "I cannot"}', 7])
def test_unreadable_output_scores_nothing_and_warns_once(output):
    metric, pred = dspy_metric(), dspy.Prediction(entities=output)
    with pytest.warns(SpanEvalWarning, match="cannot be read scores 0"):
        assert metric(example(entities=[]), pred) == 0
    assert metric(example(), pred, None, "extract", None).feedback.startswith("The output could not be read: ")


def test_gaming_a_lenient_strategy_is_pointed_out_once():
    metric, pred = dspy_metric("contains"), dspy.Prediction(entities={"LOC": [TEXT]})
    with pytest.warns(SpanEvalWarning, match="three times as long"):
        metric(example(entities=GOLD[1:2]), pred)
    assert metric(example(entities=GOLD[2:]), pred) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"gold": {"LOC": ["Rome"]}}, "this true mention is not in its text"),
        ({"pred_field": "entity"}, "Set `pred_field`. .*'entities'"),
        ({"threshold": 90}, "from 0 to 1"),
        ({"strategy": "strikt"}, "Did you mean 'strict'"),
        ({"labelmap": {}}, "Did you mean 'label_map'"),
    ],
)
def test_the_users_own_mistakes_are_errors(options, message):
    with pytest.raises(SpanEvalError, match=message):
        score([], **options)


def test_the_optuna_example_reaches_its_goals(capsys):
    runpy.run_path(str(ROOT / "examples/tune_redactor.py"), run_name="__main__")
    first, best = map(float, re.search(r"rose from (\S+) to (\S+),", capsys.readouterr().out).groups())
    assert first < 1 <= best
