"""Assemble the Space's folder from hub/, metric/ and a built wheel: `python hub/assemble.py build/space`."""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from email.parser import BytesParser
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
HUB, METRIC = ROOT / "hub", ROOT / "metric" / "spaneval"
WHEELS = "spaneval_hf-*.whl"


def assemble(folder: Path, wheel: Path) -> None:
    """Write the Space's files into `folder`. Other files there stay, apart from an older demo and older wheels."""
    requirements = (HUB / "requirements.txt").read_text(encoding="utf-8") + "".join(dependencies(wheel))
    card = (HUB / "README.md").read_text(encoding="utf-8") + "\n" + metric_card()
    content = wheel.read_bytes()

    shutil.copytree(ROOT / "examples" / "data", folder / "examples", dirs_exist_ok=True)
    shutil.copy(HUB / "app.py", folder)
    shutil.rmtree(folder / "demo", ignore_errors=True)
    shutil.copytree(HUB / "demo", folder / "demo", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(METRIC / "spaneval.py", folder)
    for older in folder.glob(WHEELS):
        older.unlink()
    (folder / wheel.name).write_bytes(content)
    (folder / "requirements.txt").write_text(requirements, encoding="utf-8")
    (folder / "README.md").write_text(card, encoding="utf-8")


def dependencies(wheel: Path) -> list[str]:
    """What the wheel requires without extras, a line each."""
    with zipfile.ZipFile(wheel) as archive:
        (name,) = (name for name in archive.namelist() if name.endswith(".dist-info/METADATA"))
        metadata = BytesParser().parsebytes(archive.read(name))
    return [f"{line}\n" for line in metadata.get_all("Requires-Dist", []) if "extra ==" not in line]


def metric_card() -> str:
    """The metric's card without its metadata, and without links into the repository, which a Space does not hold."""
    card = re.sub(r"\A---\n.*?\n---\n+", "", (METRIC / "README.md").read_text(encoding="utf-8"), flags=re.DOTALL)
    return re.sub(r"\[([^][]+)\]\(\.\./[^)]*\)", r"\1", card)


def build_wheel(folder: str) -> Path:
    subprocess.run(
        [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", folder, ROOT], check=True
    )
    return next(Path(folder).glob(WHEELS))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a new folder, or one that this script has filled before")
    parser.add_argument("--wheel", type=Path, help="a built wheel; by default one is built")
    given = parser.parse_args()
    was_assembled = (given.folder / "app.py").is_file() and any(given.folder.glob(WHEELS))
    if given.folder.is_file() or (any(given.folder.glob("[!.]*")) and not was_assembled):
        parser.error(f"{given.folder} holds other work, which would be overwritten. Name a new folder.")
    if given.wheel and not (given.wheel.match(WHEELS) and zipfile.is_zipfile(given.wheel)):
        parser.error(f"{given.wheel} is not a wheel of spaneval-hf. Build one with: python -m build --wheel")
    with tempfile.TemporaryDirectory() as scratch:
        assemble(given.folder, given.wheel or build_wheel(scratch))
    print(f"To publish: hf upload OWNER/spaneval {given.folder} . --repo-type space --delete '*.whl'")


if __name__ == "__main__":
    main()
