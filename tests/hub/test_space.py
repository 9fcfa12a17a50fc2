"""The assembled Space, served on loopback and used in a browser."""

import os
import re
import socket
import subprocess
import sys
import time

import pytest
from huggingface_hub import SpaceCard

import spaneval
from tests.conftest import ROOT

pytest.importorskip("gradio")
expect = pytest.importorskip("playwright.sync_api").expect

SAMPLES = ROOT / "examples/data"


def python(*arguments, **settings):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **settings)


@pytest.fixture(scope="module")
def space(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hub")
    python("-m", "build", "--wheel", "--no-isolation", "--outdir", folder, ROOT, check=True)
    python(ROOT / "hub/assemble.py", folder / "space", "--wheel", next(folder.glob("*.whl")), check=True)
    return folder / "space"


@pytest.fixture(scope="module")
def address(space):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    log = space.parent / "server.log"
    env = os.environ | {
        "GRADIO_SERVER_NAME": "127.0.0.1",
        "GRADIO_SERVER_PORT": str(port),
        "GRADIO_TEMP_DIR": str(space.parent / "uploads"),
    }
    with log.open("w") as output:
        server = subprocess.Popen([sys.executable, "-uB", "app.py"], cwd=space, env=env, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + 180
        while "Running on" not in log.read_text():
            assert server.poll() is None, log.read_text()
            assert time.monotonic() < deadline, log.read_text()
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}/"
    finally:
        server.kill()
        server.wait()


@pytest.fixture(scope="module")
def page(browser, address):
    expect.set_options(timeout=30_000)
    page = browser.new_page()
    page.route(lambda url: not url.startswith(address), lambda route: route.abort())
    page.goto(address)
    expect(page.locator("#scores table")).to_be_visible()
    return page


def expect_f1(page, strategy, f1):
    row = page.locator("#scores tr").filter(has=page.get_by_role("cell", name=strategy, exact=True))
    expect(row.get_by_role("cell").nth(4)).to_have_text(f"{100 * f1:.2f}")


def sample_f1(run, strategy):
    return spaneval.evaluate(*(spaneval.read(SAMPLES / f"{name}.jsonl") for name in ("gold", run))).metrics(strategy).f1


def paste(page, gold, predictions):
    page.get_by_role("textbox", name="Gold").fill(gold)
    page.get_by_role("textbox", name="Predictions").fill(predictions)
    page.get_by_label("strict", exact=True).check()
    page.get_by_role("button", name="Score", exact=True).click()


def test_the_folder_is_a_metric_space(space):
    card = SpaceCard.load(space / "README.md")
    assert (card.data.sdk, card.data.app_file, card.data.tags) == ("gradio", "app.py", ["evaluate", "metric"])
    assert "metric.compute(" in card.text
    assert "](../" not in card.text
    assert (space / "spaneval.py").read_bytes() == (ROOT / "metric/spaneval/spaneval.py").read_bytes()
    required = re.findall(r"^[\w-]+", (space / "requirements.txt").read_text(), re.MULTILINE)
    assert {"gradio", "numpy", "scipy"} <= set(required)
    assert not {"torch", "spaneval", "spaneval-hf"} & set(required)


def test_the_app_imports_the_bundled_wheel_and_not_the_script(space):
    where = python("-Bc", "import app; print(app.spaneval.__file__)", cwd=space).stdout
    assert where.startswith(str(next(space.glob("*.whl"))))


def test_assembling_replaces_an_older_wheel_and_no_other_work(space, tmp_path):
    wheel = next(space.parent.glob("*.whl"))
    (space / "spaneval_hf-0.0.1-py3-none-any.whl").touch()
    python(ROOT / "hub/assemble.py", space, "--wheel", wheel, check=True)
    assert [path.name for path in space.glob("*.whl")] == [wheel.name]
    (tmp_path / "README.md").write_text("mine")
    assert python(ROOT / "hub/assemble.py", tmp_path, "--wheel", wheel).returncode == 2
    assert (tmp_path / "README.md").read_text() == "mine"


def test_each_example_scores_and_shows_its_report(page):
    page.get_by_role("button", name="redaction").click()
    expect_f1(page, "fully_covered", sample_f1("rules", "fully_covered"))
    page.get_by_role("button", name="CoNLL").click()
    expect_f1(page, "strict", 0.5)
    page.get_by_role("button", name="a tagger").click()
    expect_f1(page, "partial", sample_f1("tagger", "partial"))
    expect(page.locator("#report iframe")).to_have_attribute("sandbox", "allow-scripts")
    report = page.frame_locator("#report iframe")
    page.locator("#report iframe").scroll_into_view_if_needed()
    report.locator("a[href^='#']").first.click()
    expect(report.locator("a[href^='#']").first).not_to_be_in_viewport()
    expect(report.locator("body")).to_contain_text("Lindqvist")


def test_an_upload_is_scored_until_something_is_pasted(page):
    page.get_by_role("textbox", name="Gold").fill((SAMPLES / "gold.jsonl").read_text(encoding="utf-8"))
    page.locator("#predictions-file input[type=file]").set_input_files(SAMPLES / "llm.jsonl")
    expect(page.get_by_role("textbox", name="Predictions")).to_be_empty()
    page.get_by_label("contains", exact=True).check()
    page.get_by_role("button", name="Score", exact=True).click()
    expect_f1(page, "contains", sample_f1("llm", "contains"))
    paste(page, "Anna B-PER\nOslo B-LOC", "Anna B-PER\nOslo O")
    expect_f1(page, "strict", 2 / 3)
    expect(page.locator("#predictions-file")).not_to_contain_text("llm")


def test_bad_input_gets_a_message_and_markup_stays_text(page):
    line = '{"text": "<b>Anna</b>", "spans": [{"start": 0, "end": %d, "label": "<i>PER</i>"}]}'
    paste(page, line % 11, line % 99)
    expect(page.locator("#scores .error")).to_contain_text("predictions:1")
    assert "tmp" not in page.locator("#scores").inner_text()
    expect(page.locator("#report iframe")).to_have_count(0)
    paste(page, line % 11, line % 11)
    expect_f1(page, "strict", 1)
    expect(page.frame_locator("#report iframe").locator("body")).to_contain_text("<i>PER</i>")
