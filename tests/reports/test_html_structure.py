"""The report of fragments, attributes, strings and relations, and of what the self-check finds."""

import pytest

import spaneval
from spaneval import SpanEvalWarning
from tests.reports.checks import (
    assert_figures_lead_to_as_many,
    assert_nothing_is_wider_than_the_page,
    drawn,
    on_every_screen,
)

TEXTS = ["Left and right knee pain, no fever. Ibuprofen eased the pain."]
GOLD = [
    {"id": "T1", "label": "PROBLEM", "fragments": [[0, 4], [15, 24]]},
    {"id": "T2", "label": "PROBLEM", "start": 9, "end": 24},
    {"id": "T3", "label": "PROBLEM", "start": 29, "end": 34, "negated": True},
    {"id": "T4", "label": "DRUG", "start": 36, "end": 45},
]
RUN = [{"label": own["label"], "start": own.get("start", 0), "end": own.get("end", 24)} for own in GOLD]


@on_every_screen
def test_fragments_and_attributes(show):
    page = show(spaneval.evaluate(GOLD, RUN, texts=TEXTS, require="negated"))
    assert [mark for mark in drawn(page, "true") if "/" in mark[0]] == [
        ["✗PROBLEM 1/2", "Left"],
        ["✗PROBLEM 2/2", "knee pain"],
    ]
    assert "It must also agree in: negated." in page.text(".meaning")
    assert page.cells(".attributes") == [["negated", "True", "none", "1"]]
    page.click(".attributes a")
    assert page.listed() == ['attribute, negated PROBLEM "fever" (negated=True) → "fever" (negated=none)']
    assert_nothing_is_wider_than_the_page(page)


@on_every_screen
def test_a_relations_arguments_share_its_number(show):
    treats = [{"head": "T4", "tail": tail, "label": "TREATS"} for tail in ("T2", "T3")]
    found = [{"head": 1, "tail": 3, "label": "TREATS"}, {"head": 3, "tail": 2, "label": "TREATS"}]
    true, pred = (spaneval.to_documents([a], texts=TEXTS, relations=[b]) for a, b in ((GOLD, treats), (RUN, found)))
    page = show(spaneval.evaluate(true, pred, target="relations"))
    assert "2 true and 2 predicted relations" in page.text(".sizes")
    assert page.listed() == ['reversed TREATS "Ibuprofen → right knee pain" → "right knee pain → Ibuprofen"']
    assert drawn(page, "true") == [["✗1 TREATS:tail", "right knee pain"], ["✗1 TREATS:head", "Ibuprofen"]]
    assert drawn(page, "pred") == [["✗1 TREATS:head", "right knee pain"], ["✗1 TREATS:tail", "Ibuprofen"]]
    assert_nothing_is_wider_than_the_page(page)


@pytest.mark.parametrize("texts", [None, ["Ibuprofen for a fever."]])
def test_strings_without_a_place_are_listed_and_found(show, texts):
    true, pred = {"DRUG": ["Ibuprofen"], "PROBLEM": ["fever"]}, {"DRUG": ["ibuprofen", "aspirin"]}
    page = show(spaneval.evaluate(true, pred, texts=texts, match_on="text"))
    assert page.texts(".tab .name") == ["strict", "exact"]
    assert (sorted(page.listed()), page.texts(".line")) == (['missed PROBLEM "fever"', 'spurious DRUG "aspirin"'], [])
    page.set(text="ASPIRIN")
    assert page.listed() == ['spurious DRUG "aspirin"']


def test_the_self_checks_warning_heads_the_page(show, runs):
    shifted = [[(own.entity_type, own.start, own.end - 1) for own in document] for document in runs["gold"]]
    with pytest.warns(SpanEvalWarning) as warned:
        results = spaneval.evaluate(runs["gold"], shifted)
    assert show(results).texts(".notice")[0].lower() == str(warned[0].message).lower()


def test_every_count_of_real_relations_leads_to_just_so_many(show, data):
    gold, run = (spaneval.read(data / "ehealthkd-2021" / "relations" / name) for name in ("gold", "baseline"))
    page = show(spaneval.evaluate(gold, run, target="relations"), strategies="strict")
    assert_figures_lead_to_as_many(page, ":is(.scores, .confusion, .kinds, .frequent)")
