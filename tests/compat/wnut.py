"""The WNUT-17 test set and four runs on it, read without any of our code."""

import re

RUNS = {"uh_ritual": 41.86, "spinningbytes.txt": 40.78, "arcada": 39.98, "mic-cis.txt": 37.06}  # the paper's F1


def wnut_tags(data, run):
    """The gold's tags and a run's."""
    paths = data / "wnut17/emerging.test.annotated", data / "wnut17/submissions" / run
    files = (re.split(r"\n\s*\n", path.read_text(encoding="utf-8").strip()) for path in paths)
    return [[[line.split()[-1] for line in sentence.split("\n")] for sentence in file] for file in files]
