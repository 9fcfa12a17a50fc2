"""Fragments, attributes, values and relations against the oracle, and against the laws of plain spans."""

import pickle
import random
from collections import Counter

import pytest

import spaneval
from spaneval.strategies import EntityCountStrategy
from tests.oracle import STRATEGIES, outcomes, random_rich_document, relation_credit, rounded, rows_of

pytestmark = pytest.mark.filterwarnings("ignore::spaneval.SpanEvalWarning")
PAIRING = [strategy for strategy in STRATEGIES if isinstance(strategy, EntityCountStrategy)]
ANCHOR = [{"label": "Z", "start": 0, "end": 1, "negated": True}]  # so that some true entity has the attribute
WAYS = {
    "fragments": ({}, STRATEGIES),
    "require": ({"require": "negated"}, STRATEGIES),
    "text": ({"match_on": "text"}, ["strict", "exact"]),
    "text, counted": ({"match_on": "text", "count_repeats": True, "require": "negated"}, ["strict", "exact"]),
    "link": ({"match_on": "link"}, ["strict", "exact"]),
    "relations": ({"target": "relations", "symmetric": "S", "require": "negated"}, PAIRING),
    "relations by link": ({"target": "relations", "match_on": "link", "symmetric": "S"}, ["strict", "exact"]),
}
each_way = pytest.mark.parametrize(("options", "strategies"), WAYS.values(), ids=WAYS)


def random_relations(rng, entities):
    return [(rng.choice("RS"), *rng.choices(range(len(entities)), k=2)) for _ in range(rng.randint(0, 4)) if entities]


def corpus(seed, size):
    rng, texts, sides = random.Random(seed), [], ([], [])
    for _ in range(size):
        text, *both = random_rich_document(rng)
        texts.append(text.replace(" ", "_"))
        for side, entities in zip(sides, both, strict=True):
            records = [
                own.record | {"id": f"T{at}", "link": rng.sample("wxyz", rng.randint(0, 2)), "score": rng.randint(1, 4)}
                for at, own in enumerate(entities)
            ]
            relations = [
                {"label": label, "head": f"T{head}", "tail": f"T{tail}", "score": rng.randint(1, 4)}
                for label, head, tail in random_relations(rng, entities)
            ]
            side.append({"entities": records, "relations": relations})
    return texts, *sides


TEXTS, TRUE, PRED = corpus(1, 200)


@pytest.mark.parametrize("matching", [None, "one_to_one", "many_to_many"])
@pytest.mark.parametrize("require", [None, "negated"])
def test_fragments_and_attributes_get_an_optimal_answer(require, matching):
    rng = random.Random(f"{require} {matching}")
    for _ in range(80):
        text, true, pred = random_rich_document(rng)
        given = [[[own.record for own in side], anchor] for side, anchor in ((true, ANCHOR), (pred, []))]
        results = spaneval.evaluate(*given, texts=[text, "z"], require=require, matching=matching, ignore_types=["Z"])
        true, pred = ([own if require else own._replace(negated=None) for own in side] for side in (true, pred))
        for strategy in STRATEGIES:
            right = [rounded(rows) for rows in outcomes(strategy, true, pred, text, matching)]
            assert rows_of(results, strategy) in right, (strategy.name, true, pred, text)


def test_relations_earn_the_most_that_any_pairing_can():
    rng, n_earning = random.Random(3), 0
    for _ in range(150):
        text, *entities = random_rich_document(rng, most=3, width=7)
        listed = [random_relations(rng, side) for side in entities]
        given = [
            spaneval.to_documents([[own.record for own in side], ANCHOR], relations=[relations, []], texts=[text, "z"])
            for side, relations in zip(entities, listed, strict=True)
        ]
        results = spaneval.evaluate(*given, target="relations", symmetric="S", require="negated")
        true, pred = (
            [(label, side[a], side[b]) for label, a, b in own] for side, own in zip(entities, listed, strict=True)
        )
        for strategy in PAIRING:
            metrics, best = results.metrics(strategy), relation_credit(strategy, true, pred, text, {"S"})
            assert (metrics.correct, metrics.possible, metrics.actual) == pytest.approx((best, len(true), len(pred)))
            n_earning += best > 0
    assert n_earning > 100


@pytest.mark.parametrize("count_repeats", [False, True])
def test_links_are_sets_or_bags_within_a_document(count_repeats):
    def bag(document):
        items = [(own["label"], link) for own in document["entities"] for link in own["link"]]
        return Counter(items if count_repeats else set(items))

    results = spaneval.evaluate(TRUE, PRED, match_on="link", count_repeats=count_repeats)
    bags = [(bag(true), bag(pred)) for true, pred in zip(TRUE, PRED, strict=True)]
    untyped = [[Counter(link for _, link in own.elements()) for own in both] for both in bags]
    for strategy, pairs in (("strict", bags), ("exact", untyped)):
        metrics = results.metrics(strategy)
        counts = [((true & pred).total(), true.total(), pred.total()) for true, pred in pairs]
        assert [metrics.correct, metrics.possible, metrics.actual] == list(map(sum, zip(*counts, strict=True)))


def test_relations_between_links_are_sets_of_triples():
    def triples(document):
        found = {own["id"]: [(link, own["label"]) for link in own["link"]] for own in document["entities"]}
        return {
            (own["label"], *(sorted if own["label"] == "S" else list)([head, tail]))
            for own in document["relations"]
            for head in found[own["head"]]
            for tail in found[own["tail"]]
        }

    metrics = spaneval.evaluate(TRUE, PRED, target="relations", match_on="link", symmetric="S").metrics()
    counts = [(len(a & b), len(a), len(b)) for a, b in zip(map(triples, TRUE), map(triples, PRED), strict=True)]
    assert [metrics.correct, metrics.possible, metrics.actual] == list(map(sum, zip(*counts, strict=True)))
    assert metrics.correct > 0


@each_way
def test_order_does_not_matter(options, strategies):
    rng = random.Random(2)
    order = rng.sample(range(len(TRUE)), len(TRUE))
    true, pred = (
        [{key: rng.sample(listed, len(listed)) for key, listed in side[doc].items()} for doc in order]
        for side in (TRUE, PRED)
    )
    shuffled = spaneval.evaluate(true, pred, texts=[TEXTS[doc] for doc in order], **options)
    plain = spaneval.evaluate(TRUE, PRED, texts=TEXTS, **options)
    for strategy in strategies:
        assert rows_of(shuffled, strategy) == rows_of(plain, strategy)


@each_way
@pytest.mark.parametrize("size", [1, 64])
def test_batches_add_up_to_the_whole(options, strategies, size):
    strategies = strategies[:4]
    parts = [
        spaneval.Tally(strategies, **options).update(
            TRUE[at : at + size], PRED[at : at + size], texts=TEXTS[at : at + size]
        )
        for at in range(0, len(TRUE), size)
    ]
    total, whole = sum(pickle.loads(pickle.dumps(parts))), spaneval.evaluate(TRUE, PRED, texts=TEXTS, **options)
    assert total.to_dict(per_type=True, counts=True) == pytest.approx(whole.to_dict(strategies, True, True), abs=1e-9)
    assert total.signature() == whole.signature()


@each_way
def test_a_perfect_prediction_earns_all_there_is(options, strategies):
    results = spaneval.evaluate(TRUE, TRUE, texts=TEXTS, **options)
    for strategy in strategies:
        assert results.metrics(strategy).f1 == pytest.approx(getattr(strategy, "match_score", 1))


@each_way
@pytest.mark.parametrize("suffix", [".jsonl", ".parquet"])
def test_writing_and_reading_changes_no_score(options, strategies, suffix, tmp_path):
    for name, side in (("gold", TRUE), ("run", PRED)):
        spaneval.write(spaneval.to_documents(side, texts=TEXTS), tmp_path / f"{name}{suffix}")
    read = spaneval.evaluate(*(spaneval.read(tmp_path / f"{name}{suffix}") for name in ("gold", "run")), **options)
    assert read.to_dict(strategies, True, True) == spaneval.evaluate(TRUE, PRED, texts=TEXTS, **options).to_dict(
        strategies, True, True
    )


@each_way
def test_a_threshold_is_the_score_of_the_predictions_that_reach_it(options, strategies):
    key = options.get("target", "entities")
    for strategy in strategies[:4] + strategies[10:16]:
        curve = spaneval.evaluate(TRUE, PRED, texts=TEXTS, **options).thresholds(strategy).query("entity_type == '*'")
        for point in curve.itertuples():
            kept = [own | {key: [item for item in own[key] if item["score"] >= point.threshold]} for own in PRED]
            metrics = spaneval.evaluate(TRUE, kept, texts=TEXTS, **options).metrics(strategy)
            assert (point.correct, point.actual) == pytest.approx((metrics.correct, metrics.actual))


@each_way
def test_errors_and_slices_account_for_the_counts(options, strategies):
    results = spaneval.evaluate(TRUE, PRED, texts=TEXTS, **options)
    for strategy in [own for own in strategies if own in ("strict", "exact", *PAIRING)]:
        metrics, errors = results.metrics(strategy), results.errors(strategy)
        assert [(errors["outcome"] == name).sum() for name in ("missed", "spurious")] == [
            metrics.missed,
            metrics.spurious,
        ]
        assert (1 - errors.query("outcome == 'incorrect'")["credit"]).sum() == pytest.approx(metrics.incorrect)
        slices = results.slices([doc % 3 for doc in range(len(TRUE))] if "target" in options else "negated", strategy)
        assert list(slices[["correct", "possible", "actual"]].sum()) == pytest.approx(
            [metrics.correct, metrics.possible, metrics.actual]
        )
    assert "Under strict scoring" in results.feedback()
    assert "<html" in results.to_html()
