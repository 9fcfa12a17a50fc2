"""One visit to the Space in Firefox. test_page.py has each step on its own, in Chromium."""

import shutil

import pytest

from tests.hub.conftest import SAMPLES, TOO_WIDE, sample_f1
from tests.reports.windows import DESKTOP, PHONE, Firefox

SCORED = "() => until(() => document.querySelector('#results')?.ariaBusy === 'false')"
TYPE = """(side, text) => {
    const [box] = all(`#${side}-text`);
    box.value = text;
    box.dispatchEvent(new Event("input"));
}"""
UPLOAD = """(files) => {
    const [picker, chosen] = [document.querySelector("#predictions input[type=file]"), new DataTransfer()];
    for (const [name, text] of Object.entries(files)) chosen.items.add(new File([text], name));
    picker.files = chosen.files;
    picker.dispatchEvent(new Event("change"));
}"""


@pytest.fixture(scope="module")
def window(tmp_path_factory):
    executable = shutil.which("firefox") or shutil.which("firefox-esr")
    if not executable:
        pytest.skip("needs Firefox on the PATH")
    with Firefox.launched(executable, tmp_path_factory.mktemp("firefox")) as launched:
        yield launched


def f1_after(window, selector, text=""):
    window.click(selector, text)
    window.run(SCORED)
    assert window.run(f"() => ({TOO_WIDE})") == []
    return window.texts("#scores [data-heading='F1 (%)']")


@pytest.mark.parametrize("width", [DESKTOP, PHONE])
def test_a_visit(window, address, width):
    window.resize(width)
    window.navigate(address)
    window.run(SCORED)
    assert f1_after(window, "#examples button", "Example: redacted")
    assert "York" in window.text(".leaks")
    assert f1_after(window, "#examples button", "Example: CoNLL")[0] == "50.00"
    assert window.run("() => all('#scores td')[0].getBoundingClientRect().bottom <= innerHeight")

    window.run(TYPE, "gold", "[['B-PER', 'O', 'B-LOC']]")
    window.run(TYPE, "predictions", "[['B-PER', '0', 'O']]")
    assert window.text("#stale").startswith("Out of date")
    assert f1_after(window, "#score") == []
    assert f1_after(window, ".cure", "No-entity tags")[0] == "66.67"

    f1_after(window, "#examples button", "Example: three runs")
    runs = {name: (SAMPLES / f"{name}.jsonl").read_text(encoding="utf-8") for name in ("tagger", "rules")}
    window.run(UPLOAD, runs)
    assert f1_after(window, "#score") == [f"{100 * sample_f1(name):.2f}" for name in runs]
    assert window.texts("#downloads button") == ["Download the report", "Download the scores as JSON"]
    window.click("#back button")
    assert window.run("() => all('#gold-text')[0].value") == "[['B-PER', 'O', 'B-LOC']]"
    window.run("() => { Storage.prototype.setItem = () => {}; }")  # the next visit is to find no draft
