"""Every error is in the report, and every figure leads to its own."""

import html
import re

import pytest

import spaneval
from spaneval.reports.html import embedding
from tests.analysis.corpora import REAL_RUNS, confident_corpus, marked, real_run, tolerate_warnings
from tests.oracle import spans
from tests.reports.checks import assert_figures_lead_to_as_many, in_every_browser, on_every_screen


@pytest.fixture(scope="module")
def large():
    """3,003 documents with errors, of which the last has the only one of its kind."""
    true = [spans("A0:1")] * 3000 + [spans("A0:1 A2:3"), spans("A0:1 A2:3 B4:5"), spans("A0:4")]
    return spaneval.evaluate(true, [[]] * 3002 + [spans("A0:2")], texts=[f"a b c n{n}." for n in range(3003)])


@on_every_screen
def test_the_filters(show, sample):
    page = show(sample)
    assert page.status == "13 errors in 10 documents"
    page.set(kind="missed")
    assert page.listed() == ['missed DATE "9 January"', 'missed DATE "30 April 1988"']
    assert page.texts("article h3") == ["doc-16 1 error", "doc-21 1 error"]
    page.set(true="LOC")
    assert (page.listed(), page.status) == ([], "0 errors in 0 documents")
    page.click("#chips button", "kind")
    assert len(page.listed()) == len(sample.errors().query("true_type == 'LOC'")) == 2
    page.set(true="", pred="LOC")
    assert len(page.listed()) == len(sample.errors().query("pred_type == 'LOC'")) == 2
    page.set(pred="", document="DOC-24")
    assert page.listed() == ['boundary, too short PER "Lucy Tran" → "Tran"', 'wrong type LOC "Cape Town" → ORG']


@on_every_screen
def test_a_figure_opens_its_errors_in_view_and_survives_back_and_reload(show, sample):
    in_view = "() => all('li.entry')[0].getBoundingClientRect().top < innerHeight && scrollY > 0"
    page = show(sample)
    page.click(".confusion a", "4")
    chosen = page.listed()
    assert [re.sub('".*"', "…", entry) for entry in chosen] == ["wrong type PER … → ORG"] * 4
    assert page.run(in_view)
    page.reload()
    assert (page.listed(), page.run(in_view)) == (chosen, True)
    assert page.run("() => all('#filters select').map((menu) => menu.value)") == ["PER", "ORG", "", ""]
    for typed in ("m", "ma", "mara"):
        page.set(text=typed)
    assert page.status == "1 error in 1 document"
    page.back()
    assert page.listed() == chosen


@on_every_screen
def test_the_tab_changes_the_whole_page(show, sample):
    page = show(sample)
    page.set(true="PER")
    page.click(".tab", "exact")
    for _ in range(2):
        assert set(page.texts("section h2 small")) == {"exact"}
        assert page.text(".tab[aria-current] .name") == "exact"
        assert page.cells(".scores")[0][3] == f"{100 * sample.metrics('exact').f1:.1f}"
        assert page.cells(".kinds")[-1][1] == page.text(".sizes a").split()[0] == str(len(sample.errors("exact")))
        assert page.listed() == ['boundary, too short PER "Lucy Tran" → "Tran"']
        page.reload()


def test_an_address_from_another_report_opens_this_one(show, sample):
    page = show(sample, "#system=gone&strategy=gone&true=GONE&unknown=1")
    assert (page.text(".tab[aria-current] .name"), page.status) == ("strict", "0 errors in 0 documents")
    assert page.texts("#chips button") == ["true: GONE"]


def test_it_works_in_a_sandboxed_frame(browser, sample):
    page = browser.new_page()
    page.set_content(f'<iframe sandbox="allow-scripts" width=900 height=600 srcdoc="{html.escape(sample.to_html())}">')
    report = page.frame_locator("iframe")
    report.locator(".tab", has_text="ent_type").click()
    report.locator(".confusion a:visible", has_text="4").click()
    assert report.locator("#status").text_content() == "4 errors in 4 documents"


@tolerate_warnings
@pytest.mark.parametrize("matching", [None, "many_to_many", "nervaluate"])
def test_every_count_leads_to_just_so_many(show, matching):
    texts, true, pred = confident_corpus(3, 15, confidences=[1])
    results = spaneval.evaluate(true, pred, texts=texts, matching=matching)
    page = show(results, strategies=["strict", "ent_type", "contains"])
    for strategy in ("strict", "ent_type", "contains"):
        page.click(".tab", strategy)
        assert_figures_lead_to_as_many(page, ":is(.scores, .confusion, .kinds, .frequent)")


def test_a_split_is_one_error_of_several_entities(show):
    page = show(spaneval.evaluate(spans("A0:5"), spans("A0:1 A2:3 A4:5"), texts="a b c"))
    assert page.status == "1 error in 1 document"
    page.click(".scores a", "2")
    assert page.status == "1 error (2 entities) in 1 document"


def test_counts_of_characters_lead_nowhere_and_the_page_says_whose_errors_it_lists(show, sample):
    page = show(sample, strategies=["text_coverage", "exact"])
    assert page.texts(".scores a") == []
    assert "the errors below are those under exact" in page.text(".notice")


@on_every_screen
def test_search_reads_all_the_text_and_nothing_else(show):
    texts = ["Ann wrote. " + "Filler words. " * 200 + "The (last)\nword.", "Send an Email to Bo.", "Bo is at b@x.org"]
    true = [marked(texts[0], ("PER", "Ann")), marked(texts[1], ("PER", "Bo")), marked(texts[2], ("EMAIL", "b@x.org"))]
    page = show(spaneval.evaluate(true, [[]] * 3, texts=texts))
    page.set(text="email")
    assert (page.listed(), page.texts("mark")) == (['missed PER "Bo"'], ["Email"])
    for label in ("missed", "document", "PER"):
        page.set(text=label)
        assert page.listed() == []
    page.set(text="(last) word")
    assert (page.listed(), page.texts("mark")) == (['missed PER "Ann"'], ["(last)↵ word"])


@on_every_screen
def test_a_large_corpus_is_all_there_and_drawn_as_it_comes_into_view(show, large):
    page = show(large, strategies="strict")
    assert page.status == "3,006 errors in 3,003 documents"
    assert page.texts("article h3 bdi")[:3] == ["document 3001", "document 3000", "document 0"]
    at_first = len(page.texts("article"))
    assert at_first <= 45
    assert re.match(r"These are the first \d+ of 3,006 errors", page.text("#more"))
    page.run("(n) => (all('#more')[0].scrollIntoView(), until(() => all('article').length > n))", at_first)
    page.set(text="n2999.")
    assert page.texts("article h3 bdi") == ["document 2999"]


@in_every_browser
def test_under_max_documents_every_count_is_n_of_all(show, large):
    page = show(large, strategies="strict", max_documents=6)
    assert page.texts("article h3 bdi") == [f"document {n}" for n in (3001, 3000, 0, 1, 2, 3002)]
    assert "This page holds 6 of 3,003 documents with errors" in page.text("#limit")
    assert page.status == "9 of 3,006 errors in 6 documents, among the 6 of 3,003 that this page holds"
    assert_figures_lead_to_as_many(page, ":is(.scores, .confusion, .kinds, .frequent)")
    page.click(".frequent a", "3,002")
    assert page.status.startswith("5 of 3,002 errors in 5 documents")
    page.click(".sizes a")
    page.set(text="n2999")
    assert page.status == "0 errors in 0 documents, among the 6 of 3,003 that this page holds"


@pytest.mark.parametrize(("limit", "size"), [("MAX_ENTRIES", 100), ("MAX_CHARACTERS", 500)])
def test_past_a_limit_the_page_says_what_it_holds(show, large, monkeypatch, limit, size):
    monkeypatch.setattr(embedding, limit, size)
    page = show(large, strategies="strict")
    held = int(re.match(r"(\d+) of 3,006 errors", page.status)[1])
    assert 20 < held == len(page.listed()) <= 100


def test_one_document_with_thousands_of_errors_is_drawn_in_parts(show):
    true = [("A", 10 * n, 10 * n + 4) for n in range(3000)] + [("B", 0, 30_000)] * 120
    page = show(spaneval.evaluate(true, [], texts="some text " * 3000), strategies="strict")
    assert page.status == "3,120 errors in 1 document"
    assert len(page.texts("li.entry")) < 1500
    page.set(true="B")
    assert len(page.listed()) == 120


@pytest.mark.parametrize("name", ["uh_ritual", REAL_RUNS[-1]])
def test_real_runs_list_every_error(show, data, name):
    results = real_run(data, name)
    page = show(results, strategies="strict")
    assert page.status.endswith(f" in {results.errors()['document'].nunique()} documents")
    assert_figures_lead_to_as_many(page, ":is(.scores, .confusion, .kinds, .frequent)")
    if name == "uh_ritual":
        page.click(".sizes a")
        page.set(true="group", pred="location")
        assert len(page.listed()) == results.confusion().loc["group", "location"] == 15
