from importlib import import_module

import pytest

import spaneval

NAMES = "entity.Entity entity.to_entities entity.to_documents evaluator.evaluate metrics.Metrics results.Goal"


@pytest.mark.parametrize("path", [*NAMES.split(), "results.Results"])
def test_a_name_imports_from_the_module_that_holds_it_there(path):
    module, name = path.split(".")
    assert getattr(import_module(f"spaneval.{module}"), name) is getattr(spaneval, name)
