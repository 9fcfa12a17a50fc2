import csv
import json
import os
import subprocess
import sys

import pytest
from click.testing import CliRunner

import spaneval
from spaneval.cli.main import main
from tests.analysis.corpora import marked
from tests.conftest import ROOT

SAMPLE = [str(ROOT / "examples" / "data" / f"{name}.jsonl") for name in ("gold", "tagger")]
TEXT = "Kim flew from New York to Oslo."


def errors(*arguments, exit_code=0):
    result = CliRunner().invoke(main, ["errors", *map(str, arguments)])
    assert result.exit_code == exit_code, result.output
    return result.stderr if exit_code else result.stdout


@pytest.fixture
def files(tmp_path):
    def written(text, true, pred, ids=("a",)):
        paths = tmp_path / "gold.jsonl", tmp_path / "pred.jsonl"
        for path, mentions in zip(paths, (true, pred), strict=True):
            spans = [{"label": name, "start": start, "end": end} for name, start, end in marked(text, *mentions)]
            path.write_text("\n".join(json.dumps({"id": name, "text": text, "spans": spans}) for name in ids))
        return paths

    return written


@pytest.fixture
def flight(files):
    true = ("PER", "Kim"), ("LOC", "New York"), ("LOC", "Oslo")
    return files(TEXT, true, [("ORG", "Kim"), ("LOC", "New"), ("GPE", "York")], ids="ab")


def test_spans_are_marked_in_their_context(flight):
    assert errors(*flight, "--limit", 3, "--context", 6) == (
        "a at 0:3  wrong type\n"
        "  true       [Kim]PER flew…\n"
        "  predicted  [Kim]ORG flew…\n\n"
        "a at 14:22  split\n"
        "  true       …from [New York]LOC to…\n"
        "  predicted  …from [New]LOC [York]GPE to…\n\n"
        "a at 26:30  missed\n"
        "  true       …to [Oslo]LOC.\n\n"
        "Those are the first 3 of 6 errors.\n\n"
        "Kind        Errors  Incorrect  Missed  Spurious\n"
        "-----------------------------------------------\n"
        "wrong type       2          2       0         0\n"
        "split            2          2       0         2\n"
        "missed           2          0       2         0\n"
        "Total            6          4       2         2\n\n"
        "A split or a merge is one error, though the scores count each of its entities.\n"
    )


@pytest.mark.parametrize(
    ("flags", "kinds"),
    [
        (["--kind", "Wrong-Type,missed"], ["wrong_type", "missed"]),
        (["--type", "ORG"], ["wrong_type"]),
        (["--type", "GPE"], ["split", "split"]),
        (["--type", "LOC", "--kind", "missed"], ["missed"]),
        (["--strategy", "any_overlap"], ["missed"]),
        (["--ignore", "GPE", "--kind", "too_short"], ["boundary"]),
        (["--kind", "merged"], []),
    ],
)
def test_filters(flight, flags, kinds):
    assert [json.loads(line)["kind"] for line in errors(*flight, *flags, "--format", "jsonl").splitlines()] == kinds * 2


def test_nothing_to_list(flight):
    assert errors(flight[0], flight[0]) == "There are no errors.\n"
    assert errors(*flight, "--kind", "merged") == "None of the 6 errors passes the filters.\n"


def test_the_most_frequent_come_first(tmp_path):
    path = tmp_path / "both.conll"
    path.write_text("Lima B-LOC O\n\nOslo B-LOC B-PER\n\nin O O\nOslo B-LOC B-PER\n")
    assert list(csv.reader(errors(path, "--top", 1, "--format", "csv").splitlines())) == [
        ["Kind", "True", "Predicted", "Count"],
        ["wrong type", 'LOC "Oslo"', 'PER "Oslo"', "2"],
    ]


def test_json_lines_hold_the_table_of_errors(tmp_path):
    assert errors(*SAMPLE, "-o", tmp_path / "errors.JSONL") == ""
    rows = [json.loads(line) for line in (tmp_path / "errors.JSONL").read_text(encoding="utf-8").splitlines()]
    table = spaneval.evaluate(*map(spaneval.read, SAMPLE)).errors().astype(object)
    assert rows == [{"format_version": 1, **row} for row in table.where(table.notna(), None).to_dict("records")]


def test_in_csv_a_formula_stays_text(files, tmp_path):
    errors(*files('=1+1 and "x",\ry', [("@SUM", "=1+1")], [], ids=["-2+3"]), "--output", tmp_path / "errors.csv")
    with (tmp_path / "errors.csv").open(encoding="utf-8", newline="") as file:
        (row,) = csv.DictReader(file)
    assert [row[name] for name in ("id", "true_type", "true_text")] == ["'-2+3", "'@SUM", "'=1+1"]
    assert row["context"] == '\'=1+1 and "x",\ry'


def test_a_text_cannot_drive_the_terminal(files):
    paths = files("\x1b[2J Kim\n\u202e\x9b", [("PER", "Kim")], [])
    assert "  true       \\x1b[2J [Kim]PER \\u202e\\x9b\n" in errors(*paths)
    assert json.loads(errors(*paths, "--format", "jsonl"))["context"] == "\x1b[2J Kim\n\u202e\x9b"
    assert "\x1b[2J" in errors(*paths, "--format", "csv")  # data is kept whole, even on its way through a pipe


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--kind", "mised"], "Did you mean 'missed'?"),
        (["--type", "per"], "Did you mean 'PER'?"),
        (["--strategy", "text_coverage"], "no single pairing"),
        (["--output", "errors.xlsx"], "does not end in .csv"),
        (["--top", 3, "--limit", 3], "Give one of them"),
    ],
)
def test_bad_flags(flight, flags, message):
    assert message in errors(*flight, *flags, exit_code=2)


def test_the_output_never_replaces_an_input(flight):
    before = flight[1].read_text()
    assert "would replace the input" in errors(*flight, "--output", flight[1], exit_code=2)
    assert flight[1].read_text() == before


def test_on_a_terminal_even_csv_has_no_control_characters(files):
    ours, theirs = os.openpty()
    arguments = ["errors", *files("\x1b[2J Kim", [("PER", "Kim")], []), "--format", "csv"]
    subprocess.run([sys.executable, "-m", "spaneval.cli", *arguments], stdout=theirs, check=True)
    os.close(theirs)
    with open(ours, "rb", buffering=0) as terminal:
        assert terminal.read(4096).rstrip().endswith(rb",\x1b[2J Kim")
