"""Lists as Python prints them, such as seqeval's `y_true = [['B-PER', 'O']]`, turned into JSON."""

import ast
import io
import json
import re
import tokenize
from itertools import pairwise

from spaneval import SpanEvalError

_START = re.compile(rb"\s*(?P<assignment>[A-Za-z_]\w*\s*=\s*)?(?=[\[{])")


def as_json(content: bytes) -> bytes:
    """The JSON of a Python list or dict, or of one on each line. Anything else is left as it is."""
    start = _START.match(content)
    if not start:
        return content
    try:
        text = content[start.end() :].decode()
        if _is_json(text):
            return content[start.end() :] if start["assignment"] else content
        lines = ast.parse(text).body
        values = [ast.literal_eval(line.value) for line in lines if isinstance(line, ast.Expr)]
        converted = "\n".join(map(json.dumps, values))
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return content  # the reader will say what is wrong with it
    if len(values) < len(lines):
        raise SpanEvalError("this assigns several names. Give y_true as the gold, and y_pred as the predictions.")
    _check_commas(text)
    return converted.encode()


def _is_json(text: str) -> bool:
    try:
        json.JSONDecoder().raw_decode(text)
    except ValueError:
        return False
    return "\n['" not in text  # a first line of [] is both JSON and Python


def _check_commas(text: str) -> None:
    """NumPy prints ['B-PER' 'O'], which Python would read as the one tag B-PERO."""
    tokens = tokenize.generate_tokens(io.StringIO(text).readline)
    for first, second in pairwise(token for token in tokens if token.type not in (tokenize.NL, tokenize.COMMENT)):
        if first.type == second.type == tokenize.STRING:
            raise SpanEvalError(f"there is no comma between {first.string[:40]} and {second.string[:40]}. Add one.")
