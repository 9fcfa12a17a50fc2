"""The same page for several systems, and the commands that write it."""

import re

import pytest
from click.testing import CliRunner

import spaneval
from spaneval.cli.main import main
from tests.conftest import ROOT
from tests.reports.checks import assert_figures_lead_to_as_many, assert_nothing_is_wider_than_the_page, on_every_screen

GOLD, TAGGER, RULES = (str(ROOT / "examples" / "data" / f"{name}.jsonl") for name in ("gold", "tagger", "rules"))
COMMANDS = {
    "tagger.jsonl against gold.jsonl": ["score", GOLD, TAGGER],
    "Systems on gold.jsonl": ["compare", GOLD, TAGGER, RULES],
}


@pytest.fixture(scope="module")
def comparison(runs):
    return spaneval.compare(runs["gold"], {"rules": runs["rules"], "tagger": runs["tagger"]}, ["strict", "partial"])


@on_every_screen
def test_the_leaderboard_chooses_whose_report_is_shown(show, comparison):
    page = show(comparison)
    standings = comparison.to_pandas()
    assert [[row[0], row[3]] for row in page.cells(".leaderboard")] == [
        [name, f"{100 * f1:.2f}"] for name, f1 in standings["f1"].items()
    ]
    assert page.text(".system") == standings.index[0] == "tagger"
    assert "paired permutation test" in page.text(".leaderboard")
    page.set(kind="missed")
    page.click(".tab", "partial")
    page.click(".leaderboard a", "rules")
    page.reload()
    assert (page.text(".system"), page.text(".leaderboard h2")) == ("rules", "Leaderboard partial")
    assert len(page.listed()) == len(comparison.results["rules"].errors("partial").query("kind == 'missed'"))
    assert_figures_lead_to_as_many(page, ".confusion")
    assert_nothing_is_wider_than_the_page(page)


def test_one_system_that_hides_its_text_hides_everyones(runs, sample):
    hidden = spaneval.evaluate(runs["gold"], runs["rules"], show_text=False)
    comparison = spaneval.compare(None, {"tagger": sample, "rules": hidden})
    assert "Sofia" not in comparison.to_html()
    assert "Sofia" in comparison.to_html(show_text=True)


@pytest.mark.parametrize(("title", "command"), COMMANDS.items(), ids=[own[0] for own in COMMANDS.values()])
def test_the_commands_write_the_page(show, tmp_path, title, command):
    def run(*flags):
        return CliRunner().invoke(main, [*command, *map(str, flags)])

    path = tmp_path / "page.html"
    assert run("--html", path, "--max-documents", 3).exit_code == 0
    report = path.read_text(encoding="utf-8")
    page = show(report)
    assert (page.text("h1"), str(ROOT) in report) == (title, False)
    assert re.match(r"\d+ of \d+ \w+ in [123] document", page.status)

    assert "Sofia" in report
    assert run("--html", path, "--no-text").exit_code == 0
    assert "Sofia" not in path.read_text(encoding="utf-8")

    path.write_text("my notes")
    assert (run("--html", path).exit_code, path.read_text()) == (2, "my notes")
    assert "Give --html FILE too" in run("--max-documents", 3).stderr
