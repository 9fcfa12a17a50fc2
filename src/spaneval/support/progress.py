"""A progress bar for long reads."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[float], None]]:
    """A function to call with the share of the work that is done. The bar shows on a terminal, after two seconds."""
    if not sys.stderr.isatty():
        yield lambda share: None
        return
    from tqdm import tqdm

    description = "".join(character if character.isprintable() else "?" for character in description)
    layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    with tqdm(desc=description, total=1, bar_format=layout, delay=2, leave=False) as bar:
        yield lambda share: bar.update(min(share, 1) - bar.n)
