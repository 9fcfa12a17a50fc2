"""Which files of a folder hold its documents."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path

from spaneval.core.exceptions import file_error, short_repr
from spaneval.formats.options import ReadOptions

USUAL_SPLITS = ("train", "training", "dev", "devel", "val", "valid", "validation", "test", "testa", "testb")
_ABOUT_THE_DATA = re.compile(r"(readme|licen[cs]e)\.txt", re.IGNORECASE)


def files_in(folder: Path, options: ReadOptions, known_suffixes: Collection[str]) -> tuple[Path, list[Path]]:
    """The folder that holds the chosen split, and its files in order of name."""
    if options.split and (folder / options.split).is_dir():
        return folder / options.split, _of_one_kind(folder / options.split, options, known_suffixes)
    files = _of_one_kind(folder, options, known_suffixes)
    # A brat file is named for its document, so only its folder can name a split.
    places = [(file.parent if file.suffix == ".ann" else file).relative_to(folder).as_posix() for file in files]
    if not options.split or not any(names_a_split(place, options.split) for place in places):
        return folder, files
    chosen = [file for file, place in zip(files, places, strict=True) if _has_word(place, [options.split])]
    if not chosen:
        raise file_error(
            folder, None, f"none of {short_repr(sorted(set(places)), 200)} is named for the `split` {options.split!r}."
        )
    return folder, chosen


def names_a_split(place: str, split: str) -> bool:
    """Whether a path within a folder is named for this split, or for a usual one."""
    return _has_word(place, (split, *USUAL_SPLITS))


def suffix_of(file: Path) -> str:
    """The suffix that tells a file's format, under any .gz."""
    return Path(file.name.lower().removesuffix(".gz")).suffix


def _has_word(place: str, words: Iterable[str]) -> bool:
    return bool(re.search(f"(?<![a-z])({'|'.join(map(re.escape, words))})(?![a-z])", place, re.IGNORECASE))


def _of_one_kind(folder: Path, options: ReadOptions, known_suffixes: Collection[str]) -> list[Path]:
    def visible(files: Iterable[Path]) -> list[Path]:
        return sorted(file for file in files if not any(part[0] == "." for part in file.relative_to(folder).parts))

    if options.format in (None, "brat") and (files := visible(folder.rglob("*.ann"))):
        return files
    files = [file for file in visible(folder.iterdir()) if file.is_file() and not _ABOUT_THE_DATA.fullmatch(file.name)]
    suffixes = set(map(suffix_of, files))
    # A .txt file counts only where no file has a telling suffix.
    kinds = sorted(suffixes.intersection(known_suffixes) or suffixes & {".txt"})
    if len(kinds) != 1 or options.format == "brat":
        found = f"files of several kinds, {kinds}" if len(kinds) > 1 else "no .ann files, or others that hold spans"
        raise file_error(folder, None, f"this folder has {found}. Name one file, or a folder with one kind.")
    return [file for file in files if suffix_of(file) == kinds[0]]
