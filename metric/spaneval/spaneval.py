"""The script that `evaluate.load` reads from a path or from the Hub. The metric itself is in the installed package."""

try:
    from spaneval.hf.metric import Spaneval
except ModuleNotFoundError as error:
    raise ImportError('This metric needs the spaneval-hf package. In a clone of it, run: pip install "."') from error

__all__ = ["Spaneval"]
