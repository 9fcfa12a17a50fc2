"""The names, signatures, flags and result keys that programs rely on.

`public_api.txt` lists them. To add to it, run `python -m tests.test_public_api > tests/public_api.txt`. A line that has
been released may gain optional arguments, and must not otherwise change.
"""

import inspect
import re
from importlib import import_module
from pathlib import Path

import click

import spaneval
from spaneval import Results
from spaneval.adapters import Documents
from spaneval.cli.main import main
from spaneval.hf.metric import OPTIONS
from spaneval.strategy_names import NAMED

MODULES = "strategies adapters formats hf optimize spark compat.seqeval compat.nervaluate compat.classifai"
GOLD = spaneval.to_documents([[("A", 0, 2)], []], texts=["ab", "cd"])
PRED = [[{"label": "A", "start": 0, "end": 1, "score": 0.5}], []]
GOALS = {"A": spaneval.Goal("strict", recall=1)}


def signature(function):
    try:
        found = inspect.signature(function)
    except ValueError:  # a built-in's, as exceptions have
        return ""
    parameters = [p.replace(annotation=p.empty) for p in found.parameters.values() if p.name != "self"]
    return re.sub(r" at 0x\w+", "", str(inspect.Signature(parameters)))


def members(path, cls):
    if cls is Documents:
        yield from (f"{path}.{name}" for name in ("ids", "repairs", "texts", "tokens") if hasattr(cls, name))
        return
    ours = [base for base in cls.__mro__ if base.__module__.startswith("spaneval")]
    for name in sorted({name for base in ours for name in vars(base) if not name.startswith("_")}):
        member = getattr(cls, name)
        yield f"{path}.{name}" + (signature(member) if inspect.isroutine(member) and callable(member) else "")


def names():
    for module in [spaneval, *(import_module(f"spaneval.{name}") for name in MODULES.split())]:
        for name in sorted(module.__all__):
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            # Users never make these two themselves, and an enum's signature is the standard library's.
            is_called = callable(value) and value not in (Documents, Results) and not hasattr(value, "__members__")
            yield path + (signature(value) if is_called else "")
            if inspect.isclass(value):
                yield from members(path, value)
    yield from members("Comparison", type(spaneval.compare(GOLD, {"a": PRED})))


def flags():
    context = click.Context(main)
    for name in main.list_commands(context):
        for parameter in main.get_command(context, name).params:
            choices = "|".join(getattr(parameter.type, "choices", ()))
            yield " ".join(filter(None, ["$ spaneval", name, *parameter.opts, *parameter.secondary_opts, choices]))


def keys():
    results, comparison = spaneval.evaluate(GOLD, PRED), spaneval.compare(GOLD, {"a": PRED})
    found = {
        "strategy names": NAMED,
        **{f"options of the {name} metric": options for name, options in OPTIONS.items()},
        "to_dict": results.to_dict(),
        "to_dict in full": results.to_dict("strict", per_type=True, counts=True, goals=GOALS),
        "Metrics.to_dict": results.metrics().to_dict(),
        "errors": results.errors(),
        "confusion": results.confusion(),
        "slices": results.slices(["x", "y"]),
        "thresholds": results.thresholds(goals=GOALS),
        "interval": results.interval(),
        "Comparison.to_pandas": comparison.to_pandas(),
        "Comparison.to_dict": comparison.to_dict(),
        "Comparison.to_dict data": comparison.to_dict()["data"],
        "Comparison.to_dict results": comparison.to_dict()["results"][0],
    }
    return [f"{name}: {' '.join(columns)}" for name, columns in found.items()]


def public_api():
    return [*names(), *flags(), *keys()]


def test_the_public_surface_is_the_pinned_one():
    assert public_api() == Path(__file__).with_name("public_api.txt").read_text(encoding="utf-8").splitlines()


if __name__ == "__main__":
    print(*public_api(), sep="\n")
