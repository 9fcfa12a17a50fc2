"""The Space: paste or upload gold and predictions, and see the scores and the mistakes."""

import os
from pathlib import Path

# Every worker process imports this file again, and needs none of what follows.
if __name__ == "__main__":
    os.chdir(Path(__file__).resolve().parent)  # the workers' parent looks for `demo` in the working directory
    from demo.server import serve

    serve()
