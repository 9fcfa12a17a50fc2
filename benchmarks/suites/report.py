"""The HTML report of a run with 50,000 errors, against fixed budgets. Its times in Chromium are by the wall clock."""

import random
import shutil
import time
from collections.abc import Iterator
from itertools import accumulate, pairwise
from pathlib import Path
from string import ascii_lowercase
from tempfile import TemporaryDirectory

import spaneval
from benchmarks.corpus import sentences
from benchmarks.measure import Row, seconds

DOCUMENTS = 80_000
VOCABULARY = 30_000
# Each is set and then cleared. The time runs until the browser has painted the result.
SLOWEST_FILTER = """async () => {
  const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  const set = (name, value) => () => {
    const control = document.querySelector(`#filters [name=${name}]`);
    control.value = value;
    control.dispatchEvent(new Event("input", { bubbles: true }));
  };
  const click = (selector) => () => document.querySelector(selector).click();
  const filters = [["kind", "missed"], ["true", "PER"], ["text", "e"], ["text", "no such words"], ["document", "77"]];
  const steps = [...filters.flatMap(([name, value]) => [set(name, value), set(name, "")]), click(".confusion a"),
    click(".tab:last-child"), click(".tab:first-child")];
  let slowest = 0;
  for (const step of steps) {
    const start = performance.now();
    step();
    await painted();
    slowest = Math.max(slowest, performance.now() - start);
  }
  return slowest / 1000;
}"""


def run() -> Iterator[Row]:
    true, pred, texts = _corpus()
    results = spaneval.evaluate(true, pred, texts=texts)
    scoring = seconds(lambda: spaneval.evaluate(true, pred, texts=texts).to_dict(), repeats=3)
    yield Row("Writing the report of 50,000 errors", seconds(results.to_html, repeats=1), "scoring once", scoring)
    with TemporaryDirectory() as folder:
        path = Path(folder, "report.html")
        results.to_html(path)
        yield Row("Its size, with four strategies", path.stat().st_size / 1e6, "the budget", 10, within=1, unit="MB")
        if chromium := shutil.which("chromium"):
            yield from _in_browser(chromium, path)


def _in_browser(executable: str, path: Path) -> Iterator[Row]:
    from playwright.sync_api import sync_playwright

    opening, filtering = [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable)
        for _ in range(3):
            page, start = browser.new_page(), time.perf_counter()
            page.goto(path.as_uri())
            page.locator("article").first.wait_for()
            opening.append(time.perf_counter() - start)
            errors = int(page.locator("#status").inner_text().split()[0].replace(",", ""))
            assert errors >= 50_000, errors
            filtering.append(page.evaluate(SLOWEST_FILTER))
            page.close()
    yield Row("Opening it in Chromium", min(opening), "the budget", 2, within=1)
    yield Row("Its slowest filter, search or tab", min(filtering), "the budget", 0.2, within=1)


def _corpus() -> tuple[list[list[dict]], list[list[dict]], list[str]]:
    """Random words at Zipf's frequencies, which compress no better than prose. Every confidence is distinct."""
    rng = random.Random(0)
    vocabulary = ["".join(rng.choices(ascii_lowercase, k=rng.randint(2, 9))) for _ in range(VOCABULARY)]
    weights = list(accumulate(1 / rank for rank in range(1, VOCABULARY + 1)))
    true, pred, texts = [], [], []
    for length, gold, run in sentences(DOCUMENTS):
        words = rng.choices(vocabulary, cum_weights=weights, k=length)
        places = list(pairwise(accumulate((len(word) + 1 for word in words), initial=0)))
        texts.append(" ".join(words))
        for side, spans in ((true, gold), (pred, run)):
            side.append([{"label": name, "start": places[a][0], "end": places[b - 1][1] - 1} for name, a, b in spans])
        for span in pred[-1]:
            span["score"] = rng.random()
    return true, pred, texts
