"""Puts the examples and the metric's card on the site, so that a link works there as it does in the repository."""

from pathlib import Path
from typing import Any

from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parents[2]


def on_files(files: Files, config: Any) -> Files:
    for path in [*ROOT.glob("examples/*.*"), *ROOT.glob("metric/*/README.md")]:
        files.append(File.generated(config, path.relative_to(ROOT).as_posix(), abs_src_path=str(path)))
    return files


def on_page_markdown(markdown: str, page: Any, **_: Any) -> str:
    return markdown.replace("../docs/", "../") if "/" in page.file.src_uri else markdown.replace("](../", "](")
