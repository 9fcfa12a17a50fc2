"""`diff`, `agree`, `audit`, and `compare` with a file of runs."""

import json
import shutil
from pathlib import Path

import pytest

import spaneval
from tests.cli.test_compare import run, samples  # noqa: F401

LISTING = """
[datasets]
notes = "gold.jsonl"
[systems.mixed]
notes = ["tagger.jsonl", "rules.jsonl"]
[systems.copies]
notes = "seed*.jsonl"
"""


def output(line):
    done = run(line)
    assert done.exit_code == 0, done.output
    return done.stdout


def scored(name):
    return spaneval.evaluate(spaneval.read("gold.jsonl"), spaneval.read(f"{name}.jsonl"))


def test_diff_lists_the_rows_of_the_method():
    expected = scored("tagger").diff(scored("rules"))
    rows = list(map(json.loads, output("diff gold.jsonl rules.jsonl tagger.jsonl --format jsonl").splitlines()))
    assert [row["change"] for row in rows] == expected["change"].tolist()
    assert f"to {100 * scored('tagger').metrics('strict').f1:.2f}%" in output(
        "diff gold.jsonl rules.jsonl tagger.jsonl"
    )
    assert expected["text"][0] not in output("diff gold.jsonl rules.jsonl tagger.jsonl --no-text")


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_file_lists_the_runs(line_end):
    for seed in "12":
        shutil.copy("tagger.jsonl", f"seed{seed}.jsonl")
    Path("runs.toml").write_text(LISTING, encoding="utf-8-sig", newline=line_end)
    mixed, copies = json.loads(output("compare runs.toml --json"))["results"]
    assert mixed["scores"] == [scored(name).metrics("strict").f1 for name in ("tagger", "rules")]
    assert (copies["seeds"], copies["f1_sd"]) == (2, 0)
    output("compare runs.toml --card README.md")
    assert "| copies |" in " ".join(Path("README.md").read_text().split())


@pytest.mark.parametrize(
    ("listing", "message"),
    [
        (LISTING, "no file is named 'seed*.jsonl'"),
        (LISTING.replace("rules", "tagger"), "twice"),
        (LISTING.replace("notes = [", "note = ["), "notes"),
        (LISTING.replace("[datasets]", ""), "[datasets]"),
        ("[", "not valid TOML"),
    ],
)
def test_a_wrong_listing_is_explained(listing, message):
    Path("runs.toml").write_text(listing)
    done = run("compare runs.toml")
    assert (done.exit_code, message in done.stderr) == (2, True), done.output


def test_checkpoints_do_not_pass_for_seeds():
    Path("spaneval_predictions").mkdir()
    for step in "12":
        shutil.copy("tagger.jsonl", f"spaneval_predictions/eval-{step}.jsonl")
    Path("runs.toml").write_text(LISTING.replace("seed*", "spaneval_predictions/eval-*"))
    done = run("compare runs.toml --format csv")
    assert "checkpoints of one training" in done.stderr
    assert done.stdout.splitlines()[0].endswith("fingerprint,signature")


def test_agree_takes_files_a_folder_or_an_export():
    def marks(person, label):
        value = {"start": 0, "end": 3, "labels": [label]}
        return {
            "completed_by": person,
            "result": [{"type": "labels", "from_name": "l", "to_name": "t", "value": value}],
        }

    Path("people").mkdir()
    for name in ("gold", "tagger"):
        shutil.copy(f"{name}.jsonl", "people")
    f1 = f"{100 * scored('tagger').metrics('strict').f1:.2f}"
    assert output("agree people") == output("agree gold.jsonl tagger.jsonl")
    assert f1 in output("agree people --limit 0")

    task = {"id": 1, "data": {"text": "Ann left"}, "annotations": [marks(1, "PER"), marks(2, "PER"), marks(3, "LOC")]}
    Path("export.json").write_text(json.dumps([task]))
    assert "chosen by 3; not by 1, 2" in output("agree export.json --majority voted.jsonl")
    assert [own.entity_type for own in spaneval.read("voted.jsonl")[0]] == ["PER"]
    assert run("agree export.json --majority export.json").exit_code == 2


def test_audit_finds_the_test_set_in_train():
    assert "100.0% of those entities are seen in train" in output("audit gold.jsonl --train gold.jsonl")
    assert output("audit gold.jsonl --train gold.jsonl --format csv").count("\nin_train,") == len(
        spaneval.read("gold.jsonl")
    )
