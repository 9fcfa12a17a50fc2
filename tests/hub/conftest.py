"""The Space, assembled from a fresh wheel and served on loopback."""

import os
import socket
import subprocess
import sys
import time

import pytest

import spaneval
from tests.conftest import ROOT

SAMPLES = ROOT / "examples/data"
# What reaches past the screen or is cut off: tables, their cells, files' names, messages and the page itself.
TOO_WIDE = """
    [document.documentElement, ...document.querySelectorAll("#demo :is(table, td, th, li, li span, .notice, .panel)")]
        .filter((own) => own.getBoundingClientRect().right > innerWidth || own.scrollWidth > own.clientWidth + 1)
        .map((own) => `${own.tagName}: ${own.textContent.slice(0, 80)}`)
"""


def sample_f1(run, strategy="strict"):
    return spaneval.evaluate(*(spaneval.read(SAMPLES / f"{name}.jsonl") for name in ("gold", run))).metrics(strategy).f1


def python(*arguments, **settings):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **settings)


@pytest.fixture(scope="session")
def space(tmp_path_factory):
    pytest.importorskip("gradio")
    folder = tmp_path_factory.mktemp("hub")
    python("-m", "build", "--wheel", "--no-isolation", "--outdir", folder, ROOT, check=True)
    python(ROOT / "hub/assemble.py", folder / "space", "--wheel", next(folder.glob("*.whl")), check=True)
    return folder / "space"


@pytest.fixture(scope="session")
def address(space):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    log, temporary = space.parent / "server.log", space.parent / "temporary"
    temporary.mkdir()
    env = os.environ | {
        "GRADIO_SERVER_NAME": "127.0.0.1",
        "GRADIO_SERVER_PORT": str(port),
        "GRADIO_TEMP_DIR": str(temporary),
        "TMPDIR": str(temporary),
    }
    with log.open("w") as output:
        server = subprocess.Popen([sys.executable, "-uB", "app.py"], cwd=space, env=env, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + 180
        while "Running on" not in log.read_text():
            assert server.poll() is None, log.read_text()
            assert time.monotonic() < deadline, log.read_text()
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}/"
    finally:
        server.terminate()
        server.wait()
