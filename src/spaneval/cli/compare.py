"""`spaneval compare`."""

from typing import Any

import click

from spaneval.cli.leaderboard import RecordedCommand, leaderboard_options, named
from spaneval.cli.options import ONE_SIDE_HELP
from spaneval.comparison import Comparison, compare
from spaneval.reading import Reading

EXAMPLES = """\b
Examples:
  spaneval compare gold.jsonl bert.jsonl gpt=runs/7.jsonl
  spaneval compare test.conll runs/* --strategy strict,partial --format latex
  spaneval compare gold.jsonl bert.jsonl llm.jsonl --label-map-for llm person=PER --card README.md
"""


@click.command("compare", cls=RecordedCommand, epilog=f"{ONE_SIDE_HELP}\n\n{EXAMPLES}")
@click.argument("gold")
@click.argument("runs", metavar="[NAME=]RUN...", nargs=-1, required=True)
@leaderboard_options
def command(gold: str, runs: tuple[str, ...], reading: Reading, options: dict[str, Any]) -> Comparison:
    """Rank several runs, with intervals and significance tests.

    Each RUN is a file of predictions for the documents of GOLD, and goes by its file's name unless NAME is given.
    """
    paths, true = named(runs), reading.gold(gold)
    return compare(true, reading.runs(paths, true), **options)
