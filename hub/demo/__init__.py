"""The demo on the Space. It uses only spaneval's public names.

The browser holds the visitor's data, and sends all of it with each request. The server keeps nothing between requests,
so nothing can expire there, and an answer is always about the data that came with its request.
"""

import sys
from pathlib import Path

SPACE = Path(__file__).resolve().parent.parent
# In a Space the metric's script, spaneval.py, lies beside the app and would shadow the package. The bundled wheel goes
# before it on the path; Python imports a wheel of pure Python as it is.
sys.path[:0] = map(str, SPACE.glob("spaneval_hf-*.whl"))
