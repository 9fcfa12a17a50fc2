import shutil

import pytest

import spaneval
from tests.conftest import ROOT
from tests.reports.windows import DESKTOP, Chromium, Firefox


@pytest.fixture(scope="module")
def chromium(browser):
    return Chromium(browser)


@pytest.fixture(scope="session")
def firefox(tmp_path_factory):
    executable = shutil.which("firefox") or shutil.which("firefox-esr")
    if not executable:
        pytest.skip("needs Firefox on the PATH")
    with Firefox.launched(executable, tmp_path_factory.mktemp("firefox")) as window:
        yield window


@pytest.fixture
def screen():
    """The browser and the width of its window, unless a test is marked `on_every_screen`."""
    return "chromium", DESKTOP


@pytest.fixture
def show(request, screen, tmp_path):
    """Open the report of some results, or a page's text. It must ask for no other file and raise no error."""
    name, width = screen
    window, path = request.getfixturevalue(name), tmp_path / "report.html"
    window.resize(width)
    window.complaints.clear()

    def opened(results, address="", **options):
        path.write_text(results if isinstance(results, str) else results.to_html(**options), encoding="utf-8")
        window.open(path.as_uri() + address)
        return window

    yield opened
    assert window.complaints == []


@pytest.fixture(scope="session")
def runs():
    return {n: spaneval.read(ROOT / "examples" / "data" / f"{n}.jsonl") for n in ("gold", "tagger", "rules")}


@pytest.fixture(scope="session")
def sample(runs):
    return spaneval.evaluate(runs["gold"], runs["tagger"])
