"""Makes `evaluate.load("spaneval")` find the installed metric. Set SPANEVAL_NO_HOOK=1 to turn it off.

Python runs `install` at start-up, through spaneval.pth. It imports nothing: it waits for `evaluate.loading` to be
imported, and wraps the function that resolves metric names. Every name but "spaneval" passes through untouched.
"""

import os
import sys

TYPE_CHECKING = False  # `typing` is too slow to import in every Python process
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Any

NAME, WATCHED = "spaneval", "evaluate.loading"


def install() -> None:
    """Wrap `evaluate` now if it is imported, and otherwise once it is."""
    if os.environ.get("SPANEVAL_NO_HOOK", "") not in ("", "0"):
        return
    if hasattr(sys.modules.get(WATCHED), "evaluation_module_factory"):
        _wrap(sys.modules[WATCHED])
    elif not any(isinstance(finder, _Watcher) for finder in sys.meta_path):
        sys.meta_path.insert(0, _Watcher())


class _Watcher:
    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "ModuleSpec | None":
        if name != WATCHED:
            return None
        from importlib.machinery import PathFinder

        spec = PathFinder.find_spec(name, path)
        loader: Any = spec and spec.loader
        if loader is None or not hasattr(loader, "__dict__"):
            return None
        execute = loader.exec_module

        def execute_and_wrap(module: "Any") -> None:
            execute(module)
            if module.__name__ == WATCHED:
                _wrap(module)

        loader.exec_module = execute_and_wrap
        return spec


def _wrap(loading: "Any") -> None:
    resolve = getattr(loading, "evaluation_module_factory", None)
    if resolve is None or not hasattr(loading, "ImportableModule") or getattr(resolve, "__module__", "") == __name__:
        return

    def evaluation_module_factory(path: "Any", *args: "Any", **kwargs: "Any") -> "Any":
        # A script in the working folder comes first, as it does for every other name.
        if isinstance(path, str) and path == NAME and not os.path.isfile(os.path.join(NAME, NAME + ".py")):
            return loading.ImportableModule("spaneval.hf.metric", NAME)
        return resolve(path, *args, **kwargs)

    loading.evaluation_module_factory = evaluation_module_factory
