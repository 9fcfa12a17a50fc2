"""Public names that load on first use, to keep imports quick."""

from collections.abc import Callable
from importlib import import_module
from typing import Any


def lazy_exports(package: str, **module_of: str) -> Callable[[str], Any]:
    """A `__getattr__` for `package` that finds each name in the given submodule."""

    def load(name: str) -> Any:
        if name not in module_of:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(f"{package}.{module_of[name]}"), name)

    return load
