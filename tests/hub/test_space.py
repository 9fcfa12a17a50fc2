"""The assembled Space: its folder, and its server on loopback."""

import ast
import json
import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import smoke
from huggingface_hub import SpaceCard

from tests.conftest import ROOT
from tests.hub.conftest import python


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
    where = python("-Bc", "import demo.workers, spaneval; print(spaneval.__file__)", cwd=space).stdout
    assert where.startswith(str(next(space.glob("*.whl"))))


def test_assembling_replaces_an_older_wheel_and_no_other_work(space, tmp_path):
    wheel = next(space.parent.glob("*.whl"))
    (space / "spaneval_hf-0.0.1-py3-none-any.whl").touch()
    python(ROOT / "hub/assemble.py", space, "--wheel", wheel, check=True)
    assert [path.name for path in space.glob("*.whl")] == [wheel.name]
    (tmp_path / "README.md").write_text("mine")
    assert python(ROOT / "hub/assemble.py", tmp_path, "--wheel", wheel).returncode == 2
    assert (tmp_path / "README.md").read_text() == "mine"


def test_the_app_uses_only_public_names():
    listed = (ROOT / "tests/public_api.txt").read_text(encoding="utf-8")
    public = set(re.findall(r"^spaneval[\w.]*", listed, re.MULTILINE))
    members = {name.rpartition(".")[2] for name in public} | set(re.findall(r"\(\)\.(\w+)", listed))
    used = set()
    for path in [ROOT / "hub/app.py", *ROOT.glob("hub/demo/*.py")]:
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                used |= {f"{node.module}.{alias.name}" for alias in node.names}
            elif isinstance(node, ast.Import):
                used |= {alias.name for alias in node.names}
            elif isinstance(node, ast.Attribute):
                used.add(ast.unparse(node))
    ours = {name for name in used if name.startswith("spaneval.")}
    assert {"spaneval.read", "spaneval.formats.describe"} <= ours <= public

    # The library's objects go by these names, in the modules and in the templates.
    sources = [*ROOT.glob("hub/demo/*.py"), *ROOT.glob("hub/demo/templates/*")]
    code = "".join(path.read_text(encoding="utf-8") for path in sources)
    attributes = set(re.findall(r"(?<![\w\"])(?:results|comparison|true|pred|documents|entity|metrics)\.(\w+)", code))
    assert {"to_html", "f1"} <= attributes <= members | {"values"}


def test_the_smoke_test_passes_on_a_running_space_and_fails_elsewhere(address):
    done = python(ROOT / "hub/smoke.py", address)
    assert (done.returncode, done.stdout.count("ok ")) == (0, len(smoke.CHECKS)), done.stdout
    done = python(ROOT / "hub/smoke.py", f"{address}gradio_api/info")
    assert (done.returncode, done.stdout[:6]) == (1, "FAILED")


def test_half_an_emoji_does_not_break_the_answer(address):
    line = '{"text": "Ines \\ud83d", "spans": %s}'
    answer = smoke.score(address.rstrip("/"), line % '[[0, 6, "PER"]]', {"run.json": line % '[[0, 4, "PER"]]'})
    assert json.loads(answer["scores"])["scores"]["strict_incorrect"] == 1


def test_a_large_job_does_not_stall_a_small_one(address):
    gold, run = ("\n".join([text] * 60_000) for text in (smoke.GOLD, smoke.HALF))
    with ThreadPoolExecutor() as other_visitor:
        large = other_visitor.submit(smoke.score, address.rstrip("/"), gold, {"large.txt": run})
        time.sleep(1)
        smoke.scores_a_run(address.rstrip("/"))
        assert not large.done()
        assert json.loads(large.result()["scores"])["scores"]["strict_f1"] == pytest.approx(2 / 3)


def test_a_job_is_stopped_at_its_time_limit_and_leaves_no_files(space, tmp_path):
    script = "from demo import workers; print(workers.in_own_process('{}', max_seconds=0)['html'])"
    done = python("-Bc", f"import tempfile; tempfile.tempdir = {str(tmp_path)!r}; {script}", cwd=space)
    assert "stops a job after 0 seconds" in done.stdout, done.stderr
    assert not list(tmp_path.iterdir())
