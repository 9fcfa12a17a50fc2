import re

import pytest

import spaneval
from spaneval import Goal, SpanEvalError, SpanEvalWarning
from spaneval.reports.html import documents as html_documents
from tests.analysis.corpora import REAL_RUNS, confident_corpus, marked, real_run, tolerate_warnings
from tests.conftest import ROOT
from tests.oracle import STRATEGIES, spans

SCRIPT = '<script>window.ran = 1</script>"><img src=x onerror="window.ran = 1">{{ 7 * 7 }}'
# What each line of one side lies over, joined from its label to the next label in its lane.
DRAWN = """side => {
  const marks = [], open = {};
  for (const line of document.querySelectorAll(`.text .${side}`)) {
    const lane = line.style.getPropertyValue("--lane");
    if (line.dataset.label) marks.push(open[lane] = [line.dataset.label, ""]);
    open[lane][1] += line.textContent;
  }
  return marks;
}"""


@pytest.fixture
def show(browser, tmp_path):
    """Write a report and open it. It must ask for no other file and raise no error."""
    page, complaints = browser.new_page(), []
    page.on("request", lambda request: request.url.endswith("report.html") or complaints.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error))

    def opened(results, **options):
        results.to_html(tmp_path / "report.html", **options)
        page.goto((tmp_path / "report.html").as_uri())
        return page

    yield opened
    page.close()
    assert complaints == []


@pytest.fixture(scope="module")
def sample():
    return spaneval.evaluate(*(spaneval.read(ROOT / "examples" / "data" / f"{n}.jsonl") for n in ("gold", "tagger")))


def cells(page, selector):
    rows = page.locator(f"{selector} tbody tr:visible")
    return rows.evaluate_all("rows => rows.map(row => [...row.cells].map(cell => cell.textContent))")


def listed(page):
    return [" ".join(text.split()) for text in page.locator("li[data-kind]:visible").all_text_contents()]


def test_the_filters(show, sample):
    page = show(sample)
    assert page.text_content("#status") == "13 errors in 10 documents"
    page.select_option("#kind", "missed")
    assert listed(page) == ['missed DATE "9 January"', 'missed DATE "30 April 1988"']
    assert page.locator("article:visible h3 bdi").all_text_contents() == ["doc-16", "doc-21"]
    page.select_option("#type", label="LOC")
    assert (listed(page), page.text_content("#status")) == ([], "0 errors in 0 documents")
    page.select_option("#kind", "")
    assert len(listed(page)) == len(sample.errors().query("true_type == 'LOC' or pred_type == 'LOC'")) == 4
    page.fill("#search", "buenos")
    assert listed(page) == ['wrong type LOC "Cairo" → ORG']


def test_the_figures_are_those_of_the_results(show, sample):
    page = show(sample, goals={"PER": Goal("strict", recall=0.9), "GONE": Goal("strict", recall=0.9)})
    assert cells(page, "#scores")[0] == ["Overall", "82.3", "82.3", "82.3", "62", "62", "51", "9", "2", "2"]
    page.click("label:has-text('partial')")
    assert cells(page, "#scores")[0][3] == f"{100 * sample.metrics('partial').f1:.1f}"
    assert "not met" in page.text_content("#goals h2")
    assert cells(page, "#goals")[2][:3] == ["GONE", "Strict", "absent"]
    assert cells(page, "#kinds")[-1] == ["Total", "13", "9", "2", "2"]
    matrix = [[int(cell.split()[0].replace("·", "0")) for cell in row[1:]] for row in cells(page, "#confusion")]
    assert matrix == sample.confusion().to_numpy().tolist()
    assert cells(page, "#thresholds")[0] == ["Overall", "0.8", "98.1", "82.3", "89.5", "82.3", "0.82"]
    assert page.locator("svg path.f1").first.bounding_box()["width"] > 300
    assert sample.signature() in page.text_content("footer")


def test_markup_stays_text_wherever_it_is(show):
    text, size = f"{SCRIPT} and {SCRIPT}", len(SCRIPT)
    true = spaneval.to_documents([[(SCRIPT, 0, size)]] * 2, texts=[text] * 2, ids=[SCRIPT, "b"])
    pred = [
        {"label": SCRIPT, "start": 0, "end": 8, "score": 0.2},
        {"label": SCRIPT, "text": SCRIPT[:31], "placed": False, "score": 0.4},
    ]
    strategy = spaneval.strategies.Strict(name=SCRIPT)
    results = spaneval.evaluate(true, [pred] * 2, label_map={"</code><script>": SCRIPT})
    page = show(results, strategies=strategy, goals={SCRIPT: Goal(strategy, recall=1)}, title=f"</title>{SCRIPT}")
    assert page.evaluate("[window.ran, document.scripts.length, document.images.length]") == [None, 1, 0]
    assert page.locator(".text").first.text_content() == text
    assert page.title() == page.text_content("h1") == f"</title>{SCRIPT}"
    for place in ("#scores", "#confusion", "#thresholds"):
        assert SCRIPT in [row[0] for row in cells(page, place)]
    page.select_option("#type", label=SCRIPT)
    assert page.text_content("#status") == "4 errors in 2 documents"


@tolerate_warnings
def test_nested_and_crossing_spans_lie_over_their_own_text(show):
    texts, true, pred = confident_corpus(1, 60)
    results = spaneval.evaluate(true, pred, texts=texts)
    page, faulty = show(results), set(results.errors()["document"])
    for side in ("true", "pred"):
        documents = getattr(results._corpus, side)
        entities = [(doc, entity) for doc in faulty for entity in documents[doc] if entity.start is not None]
        expected = [(e.entity_type, texts[doc][e.start : e.end].replace("\n", "↵ ")) for doc, e in entities]
        assert sorted((label[1:], text) for label, text in page.evaluate(DRAWN, side)) == sorted(expected)


def test_right_and_wrong_differ_by_more_than_colour(show):
    page = show(spaneval.evaluate(spans("A0:4 B5:9 C10:14"), spans("A0:4 C5:9 A15:19"), texts="word " * 4))
    assert page.evaluate(DRAWN, "true") == [["✓A", "word"], ["✗B", "word"], ["✗C", "word"]]
    borders = page.locator(".text .true").evaluate_all("lines => lines.map(line => getComputedStyle(line).borderTop)")
    assert [border.split()[:2] for border in borders] == [["1px", "solid"], ["2px", "solid"], ["2px", "dashed"]]


@pytest.mark.parametrize(
    ("text", "true", "pred", "direction"),
    [
        ("Halden زارت ليلى مقر الشركة بالقاهرة يوم الأحد", "القاهرة", "بالقا", "rtl"),
        ("王小明昨天从上海市浦东新区飞往北京", "上海市", "海市浦东", "ltr"),
    ],
)
def test_spans_do_not_change_how_the_text_is_set(show, text, true, pred, direction):
    """Arabic letters that a span parted would take their wider, unjoined forms."""
    page = show(spaneval.evaluate(marked(text, ("LOC", true)), marked(text, ("LOC", pred)), texts=text))
    drawn, plain = page.locator(".text").evaluate("""paragraph => {
      const range = document.createRange();
      const width = () => (range.selectNodeContents(paragraph), range.getBoundingClientRect().width);
      return [width(), (paragraph.textContent = paragraph.textContent, width())];
    }""")
    assert drawn == pytest.approx(plain, abs=0.5)
    assert page.get_attribute(".text", "dir") == direction


def test_a_large_corpus_shows_the_worst_and_a_rare_kind_and_says_so(show):
    true = [spans("A0:1")] * 3000 + [spans("A0:1 A2:3"), spans("A0:1 A2:3 A4:5"), spans("A0:4")]
    page = show(spaneval.evaluate(true, [[]] * 3002 + [spans("A0:2")], texts=["a b c"] * 3003), max_documents=4)
    assert page.locator("article h3 bdi").all_text_contents() == [f"document {n}" for n in (3001, 3000, 0, 3002)]
    assert "Showing 4 of the 3,003 documents with errors" in page.text_content("#documents")
    assert cells(page, "#frequent")[0] == ["missed", 'A "a"', "", "3002"]


def test_a_long_document_is_cut_to_passages_that_hold_its_errors(show):
    text = " ".join(f"w{n:04}" for n in range(5000))
    places = [6 * n for n in (0, 3, 700, *range(2000, 2400, 9), 4999)]
    page = show(spaneval.evaluate([("A", start, start + 5) for start in places], [], texts=text))
    assert [words for _, words in page.evaluate(DRAWN, "true")] == [text[start : start + 5] for start in places]
    passages = page.locator(".text").all_text_contents()
    assert all(passage in text and len(passage) < 500 for passage in passages)
    assert len(listed(page)) == len(places)


def test_the_page_stays_small_whatever_one_document_holds():
    true = [(f"T{n % 50}", 10 * n, 10 * n + 5) for n in range(20_000)] + [("T0", 0, 200_000)] * 20
    page = spaneval.evaluate(true, [], texts="some text " * 20_000).to_html()
    assert f"20,020 errors, of which {20_020 - html_documents.ERRORS_ON_A_PAGE:,} not listed" in page
    assert "too deeply nested to draw" in page
    assert "(27 others)" in page
    assert len(page) < 6_000_000


def test_without_texts_errors_are_listed_by_their_offsets(show):
    page = show(spaneval.evaluate([["B-A", "I-A", "O"]], [["B-A", "O", "O"]]))
    assert listed(page) == ["boundary, too short A 0:2 → 0:1"]
    assert page.locator("#thresholds, .text").count() == 0


@pytest.mark.parametrize("side", [[], [("A", 0, 1)], spaneval.to_documents([])], ids=["empty", "perfect", "nothing"])
def test_no_errors(show, side):
    assert "There are no errors." in show(spaneval.evaluate(side, side)).text_content("#documents")


@tolerate_warnings
@pytest.mark.parametrize("matching", [None, "many_to_many", "nervaluate"])
def test_every_strategy_gives_a_page(matching):
    texts, true, pred = confident_corpus(2, 15)
    results = spaneval.evaluate(true, pred, texts=texts, matching=matching)
    for strategy in (*STRATEGIES, {"A": "contains"}):
        assert f"<b>{100 * results.metrics(strategy).f1:.1f}</b> F1" in results.to_html(strategies=strategy)


def test_warnings_reach_the_reader_of_the_page():
    results = spaneval.evaluate(spans("A0:1"), spans("A0:100"))
    with pytest.warns(SpanEvalWarning, match="three times"):
        assert "100% of the credit under contains" in results.to_html(strategies="contains")
    assert "three times" not in results.to_html(strategies="contains", goals={"*": Goal("text_coverage", precision=1)})


@pytest.mark.parametrize(("last", "problem"), [(None, "1 of 3 predictions have no"), (float("inf"), "are infinite")])
def test_confidences_that_give_no_curve_are_explained(last, problem):
    pred = [{"label": "A", "start": 0, "end": 1, "score": score} for score in (0.1, 0.2, last)]
    assert problem in spaneval.evaluate(spans("A0:1"), pred).to_html()


def test_the_printed_cutoff_keeps_the_same_predictions():
    scores = (0.91238, 0.912345678, 0.9123)
    pred = [{"label": "A", "start": n, "end": n + 1, "score": score} for n, score in enumerate(scores)]
    assert re.search(r"best: ([\d.]+)", spaneval.evaluate(spans("A0:1 A1:2"), pred).to_html())[1] == "0.91234"


def test_the_file_is_the_page_and_a_refusal_leaves_it_alone(tmp_path):
    results, path = spaneval.evaluate(spans("A0:3"), [], texts="é\ud800\x00"), tmp_path / "report.html"
    page = results.to_html(path)
    with pytest.raises(SpanEvalError, match="max_documents=-1"):
        results.to_html(path, max_documents=-1)
    assert path.read_text(encoding="utf-8") == page


@pytest.mark.parametrize("name", REAL_RUNS[-3:])
def test_real_runs_list_every_error(show, data, name):
    results = real_run(data, name)
    errors = results.errors().query("kind == 'split'")
    page = show(results, max_documents=1000)
    page.select_option("#kind", "split")
    assert page.text_content("#status").startswith(f"{errors['group'].nunique()} errors in ")
