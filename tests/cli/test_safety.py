"""Nothing is lost, nothing crashes, and the exit code 1 means an unmet goal alone."""

import json
import os
import pty
import subprocess
import sys

import pytest
from click.testing import CliRunner

import spaneval
from spaneval import SpanEvalError
from spaneval.cli.main import main
from spaneval.core.pairs import MAX_PAIRS_IN_A_CALL
from tests.formats.samples import FILES, json_lines, saved

COMMAND = [sys.executable, "-m", "spaneval.cli"]
HUGE = "9" * 400


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return [saved(tmp_path, name, FILES["plain.jsonl"]) for name in ("g/a.jsonl", "run.jsonl", "other.jsonl")]


def run(line):
    return CliRunner().invoke(main, line.split(), catch_exceptions=False)


@pytest.mark.parametrize(
    "line",
    [
        "score g run.jsonl --html g/a.jsonl",
        "score g run.jsonl --html other.jsonl",
        "errors g run.jsonl --output other.jsonl",
        "compare g run.jsonl --card other.jsonl",
        "convert run.jsonl other.jsonl",
    ],
)
def test_data_is_never_overwritten(files, line):
    assert run(line).exit_code == 2
    assert {path.read_text() for path in files} == {FILES["plain.jsonl"]}


def into_closed_pipe(line):
    reading, writing = os.pipe()
    os.close(reading)
    try:
        return subprocess.run([*COMMAND, *line.split()], stdout=writing, stderr=subprocess.DEVNULL).returncode
    finally:
        os.close(writing)


def test_a_closed_pipe_fails_no_goal_and_loses_no_card(files, tmp_path):
    saved(tmp_path, "met.json", json.dumps({"*": {"strategy": "strict", "recall": 0.5}}))
    assert into_closed_pipe("score g run.jsonl --goals met.json") == 0
    assert into_closed_pipe("compare g run.jsonl other.jsonl --card README.md") == 0
    assert "100.00" in (tmp_path / "README.md").read_text()


@pytest.mark.parametrize(
    "record",
    [
        f'{{"spans": [{{"start": 0, "end": 1, "label": {HUGE}}}]}}',
        f'{{"spans": [{{"start": 0, "end": {HUGE}, "label": "A"}}]}}',
        f'{{"spans": [{{"start": 0, "end": 1, "label": "A", "score": {HUGE}}}]}}',
        f'{{"tokens": ["a"], "tags": [{HUGE}]}}',
        '{"spans": [{"start": 0, "end": 1, "label": "A\\ud800"}]}',
    ],
    ids=["label", "end", "score", "tag", "surrogate"],
)
def test_absurd_values_are_our_own_error(tmp_path, record):
    with pytest.raises(SpanEvalError):
        spaneval.read(saved(tmp_path, "a.jsonl", record))
    values = json.loads(record)
    side = [values.get("spans") or values["tags"]]
    with pytest.raises(SpanEvalError):
        spaneval.evaluate(side, side)


def test_escape_codes_never_reach_a_terminal(tmp_path):
    path = saved(tmp_path, "a.jsonl", json_lines([{"spans": [[0, 1, "A\x1b[2J"]]}]))
    ours, theirs = pty.openpty()
    subprocess.run([*COMMAND, "score", path, path, "--format", "csv"], stdout=theirs, check=True)
    shown = os.read(ours, 10_000)
    for descriptor in (ours, theirs):
        os.close(descriptor)
    assert (b"[2J" in shown, b"\x1b" in shown) == (True, False)


def test_too_many_pairs_are_refused_before_they_are_made():
    side = [[("A", 0, 9)] * 1000] * (MAX_PAIRS_IN_A_CALL // 10**6 + 1)
    with pytest.raises(SpanEvalError, match="past the limit of 20,000,000 in one call"):
        spaneval.evaluate(side, side)


@pytest.mark.filterwarnings("ignore::spaneval.SpanEvalWarning")
def test_ten_thousand_types(tmp_path):
    gold = [[(f"T{number}", 0, 3)] for number in range(10_000)]
    results = spaneval.evaluate(gold, gold[:5000] + [[]] * 5000, texts=["Ada"] * len(gold))
    with pytest.raises(SpanEvalError, match=r"up to 2,000.*group the rows of errors"):
        results.confusion()
    assert len(results.errors().groupby(["true_type", "pred_type"], dropna=False)) == 5000
    results.to_html(tmp_path / "a.html")
    assert (tmp_path / "a.html").stat().st_size < 2_000_000
