"""The built wheel, installed in an environment of its own and used from another folder."""

import json
import os
import site
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.conftest import CORE_ONLY, ROOT

STRATEGIES = [
    "strict",
    "exact",
    "ent_type",
    "partial",
    "any_overlap",
    "contains",
    "proportional_coverage",
    "text_coverage",
]
# F1 in percent. `strict` is from Table 2 of Derczynski et al. (2017); `exact` and `partial` equal nervaluate 1.2.1, the
# last four equal spaneval 0.2.1, and `ent_type` is from exhaustive search.
WNUT_17 = {
    "uh_ritual": [41.86, 52.83, 47.41, 57.43, 62.95, 57.43, 59.93, 56.49],
    "spinningbytes.txt": [40.78, 54.13, 49.08, 60.85, 68.25, 57.88, 62.99, 60.62],
    "arcada": [39.98, 57.34, 45.66, 62.11, 67.42, 60.55, 63.91, 59.99],
    "mic-cis.txt": [37.06, 50.66, 42.23, 56.55, 63.27, 54.90, 58.57, 56.71],
}
COMPUTE = """
import evaluate, json
metric = evaluate.load("spaneval")
print(json.dumps([metric.compute(**job) for job in json.load(sys.stdin)]))
"""


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    # Without --wheel this builds the source archive, and then the wheel from that.
    subprocess.run(
        [sys.executable, "-m", "build", "--no-isolation", "-o", folder, ROOT], check=True, capture_output=True
    )
    venv.create(folder / "env")
    paths = sysconfig.get_paths("venv", {"base": folder / "env"})
    executable = Path(paths["scripts"]) / "python"
    install = ["-m", "pip", "--python", executable, "install", "-q", "--no-deps", "--no-index", *folder.glob("*.whl")]
    subprocess.run([sys.executable, *install], check=True)
    # This lends it the dependencies. The start-up files of those folders do not run.
    Path(paths["purelib"], "zz_dependencies.pth").write_text("\n".join(site.getsitepackages()))
    return executable


@pytest.fixture
def run(python, tmp_path):
    def run(code, stdin=None, **variables):
        offline = {"HF_HOME": str(tmp_path / "hf"), "HF_EVALUATE_OFFLINE": "1", "HF_HUB_OFFLINE": "1"}
        environment = os.environ | offline | variables
        command = [python, "-I", "-c", CORE_ONLY + code]
        return subprocess.run(command, input=stdin, capture_output=True, text=True, cwd=tmp_path, env=environment)

    return run


def output(done):
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.strip()


def test_the_metric_loads_by_name_offline_and_silently(run, python):
    job = {"predictions": [["B-A", "O"]], "references": [["B-A", "B-A"]]}
    result, path = output(run(COMPUTE + "import spaneval; print(spaneval.__file__)", json.dumps([job]))).splitlines()
    assert json.loads(result)[0]["recall"] == 0.5
    assert path.startswith(str(python.parent.parent))


def test_the_hook_imports_nothing_and_the_package_no_framework(run):
    heavy = "{'datasets', 'evaluate', 'pandas', 'pyarrow', 'scipy', 'torch', 'transformers', 'spaneval', 'numpy'}"
    loaded = f"print(sorted(name for name in {heavy} if sys.modules.get(name)))\n"
    assert output(run(f"{loaded}import spaneval\n{loaded}")).splitlines() == ["[]", "['numpy', 'spaneval']"]


def test_opting_out_leaves_evaluate_alone_and_a_path_still_loads(run):
    code = f"""
import evaluate, spaneval
print(evaluate.loading.evaluation_module_factory.__module__, evaluate.load({str(ROOT / "metric/spaneval")!r}).name)
"""
    assert output(run(code, SPANEVAL_NO_HOOK="1")) == "evaluate.loading spaneval"


def test_importing_the_package_registers_the_name_in_a_running_process(run):
    code = """
import os
from evaluate import load
del os.environ["SPANEVAL_NO_HOOK"]
import spaneval
print(load("spaneval").name)
"""
    assert output(run(code, SPANEVAL_NO_HOOK="1")) == "spaneval"


def test_other_names_and_a_local_script_pass_through(run, tmp_path):
    script = (ROOT / "metric/spaneval/spaneval.py").read_text()
    (tmp_path / "spaneval").mkdir()
    (tmp_path / "spaneval/spaneval.py").write_text(script + "print('local')\n")
    done = run("import evaluate\nevaluate.load('spaneval')\nevaluate.load('spaneval2')")
    assert (done.stdout, "FileNotFoundError" in done.stderr) == ("local\n", True)


def test_the_hook_survives_an_evaluate_that_has_changed(run, tmp_path):
    (tmp_path / "evaluate").mkdir()
    (tmp_path / "evaluate/__init__.py").write_text("from . import loading")
    (tmp_path / "evaluate/loading.py").write_text("answer = 42")
    assert output(run("sys.path.insert(0, '.')\nimport evaluate\nprint(evaluate.loading.answer)")) == "42"


@pytest.mark.parametrize(
    ("code", "extra"), [("import spaneval.spark", "spark"), ("from spaneval.hf import SpanEvalCallback", "train")]
)
def test_a_missing_extra_names_its_command(run, code, extra):
    assert f'pip install ".[{extra}]"' in run(code).stderr


def test_wnut_17_gives_the_published_figures(run, data):
    def tags(path):
        sentences = path.read_text(encoding="utf-8").strip().split("\n\n")
        return [[line.split()[-1] for line in sentence.split("\n")] for sentence in sentences]

    true = tags(data / "wnut17/emerging.test.annotated")
    jobs = [
        {"references": true, "predictions": tags(data / "wnut17/submissions" / name), "strategies": STRATEGIES}
        for name in WNUT_17
    ]
    results = json.loads(output(run(COMPUTE, json.dumps(jobs))))
    assert [[round(100 * result[f"{name}_f1"], 2) for name in STRATEGIES] for result in results] == list(
        WNUT_17.values()
    )


def test_bc5cdr_gives_the_organisers_counts(run, data):
    true, pred = (
        [
            row
            for line in (data / f"bc5cdr-sample/CDR_sample.{name}.PubTator").read_text().splitlines()
            if len(row := line.split("\t")) > 4
        ]
        for name in ("gold", "test.DNER")
    )
    ids = sorted({row[0] for row in true})
    references, predictions = (
        [[{"start": int(row[1]), "end": int(row[2]), "label": row[4]} for row in side if row[0] == id] for id in ids]
        for side in (true, pred)
    )
    job = {"references": references, "predictions": predictions, "ignore_all_types_but": ["Disease"], "counts": True}
    (result,) = json.loads(output(run(COMPUTE, json.dumps([job]))))
    assert [result[f"strict_{name}"] for name in ("correct", "actual", "possible")] == [303, 408, 424]
