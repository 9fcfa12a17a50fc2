"""Public names that load on first use, to keep imports quick."""

import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any


def lazy_exports(package: str, **module_of: str) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """A `__getattr__` for `package` that finds each name in the given module, and a `__dir__` that lists them."""

    def load(name: str) -> Any:
        if name not in module_of:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(module_of[name], package), name)

    return load, lambda: sorted({*vars(sys.modules[package]), *module_of})
