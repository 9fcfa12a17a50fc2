import spaneval
from spaneval.adapters.inputs import read_side
from spaneval.adapters.options import InputOptions


def holds_mentions(side):
    """Whether the reader takes a side for mentions."""
    try:
        return read_side(side, InputOptions()).mentions is not None
    except spaneval.SpanEvalError:
        return False
