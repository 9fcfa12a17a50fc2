import runpy

import pytest

from tests.conftest import ROOT


@pytest.mark.parametrize(("name", "expected"), [("quickstart", "F1 0.667"), ("goals", "Best: any capitalised word")])
def test_an_example_runs_as_it_is(name, expected, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")
    assert expected in capsys.readouterr().out
