"""Hugging Face integrations. Each name loads its framework when it is first used."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from spaneval.hf.metric import Spaneval

__all__ = ["Spaneval"]

_MODULES = {"Spaneval": "metric"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'spaneval.hf' has no attribute {name!r}")
    return getattr(import_module(f"spaneval.hf.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
