"""Check a running Space: `python hub/smoke.py https://OWNER-spaneval.hf.space`. It needs nothing but Python."""

import argparse
import base64
import json
import math
import sys
import urllib.request
from collections.abc import Callable
from typing import Any

TIMEOUT = 180  # seconds; a Space that sleeps has to start first
GOLD = "Ines B-PER\nleft O\nAlba B-LOC\n\nHalden B-ORG\nhired O\nTomas B-PER\n"
HALF = GOLD.replace("B-PER", "O")  # two of the four entities, and nothing wrong: F1 is 2/3


class CheckFailed(Exception):
    pass


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise CheckFailed(otherwise)


def fetch(url: str, body: Any = None) -> str:
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(url, data, {"Content-Type": "application/json"})
    with urllib.request.urlopen(request, timeout=TIMEOUT) as response:
        return response.read().decode()


def score(address: str, gold: str, runs: dict[str, str]) -> dict[str, Any]:
    """Ask what the page's Score button asks."""

    def files(texts: dict[str, str]) -> list[dict[str, str]]:
        return [{"name": name, "content": base64.b64encode(text.encode()).decode()} for name, text in texts.items()]

    request = {"gold": files({"gold.txt": gold}), "predictions": files(runs), "strategies": ["strict"]}
    return json.loads(fetch(f"{address}/gradio_api/run/score", {"data": [json.dumps(request)]}))["data"][0]


def serves_the_page(address: str) -> None:
    page = fetch(address)
    require("Download the report" in page and "Example: " in page, "this is not spaneval's page")


def scores_a_run(address: str) -> None:
    answer = score(address, GOLD, {"half.txt": HALF})
    require(answer["scores"], f"there are no scores: {answer['html']}")
    f1 = json.loads(answer["scores"])["scores"]["strict_f1"]
    require(math.isclose(f1, 2 / 3), f"F1 is {f1}, not 2/3")
    require("66.67" in answer["html"] and "half.txt" in answer["html"], "the table lacks the figure or the run's name")
    require("Tomas" in answer["reports"][0]["html"], "the report lacks a missed entity")


def ranks_several_runs(address: str) -> None:
    answer = score(address, GOLD, {"half.txt": HALF, "all.txt": GOLD})
    require(answer["scores"], f"there is no leaderboard: {answer['html']}")
    order = [row["system"] for row in json.loads(answer["scores"])["results"]]
    require(order == ["all.txt", "half.txt"], f"the order is {order}")


def explains_bad_input(address: str) -> None:
    answer = score(address, GOLD, {"<b>.jsonl": "{broken"})
    require(not answer["scores"] and "not valid JSON" in answer["html"], f"there is no message: {answer['html']}")
    require("&lt;b&gt;.jsonl" in answer["html"], "the file's name is not shown as text")


CHECKS: list[Callable[[str], None]] = [serves_the_page, scores_a_run, ranks_several_runs, explains_bad_input]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("address", help="that of the app itself, such as http://127.0.0.1:7860")
    address = parser.parse_args().address.rstrip("/")
    if not address.startswith(("http://", "https://")) or "huggingface.co/spaces/" in address:
        parser.error("give the app's own address, such as https://OWNER-spaneval.hf.space")
    for check in CHECKS:
        name = check.__name__.replace("_", " ")
        try:
            check(address)
        except (CheckFailed, OSError, ValueError, LookupError) as error:
            print(f"FAILED  {name}: {error}")
            return 1
        print(f"ok      {name}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
