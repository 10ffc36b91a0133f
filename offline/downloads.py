"""Pyodide and the libraries: fetched once by npm and pip, and checked against their hashes."""

import shutil
import subprocess
import sys
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

from cupula.errors import InputError

HERE = Path(__file__).parent
CACHE = HERE.parent / ".downloads"
PYODIDE = "314.0.8"
PYODIDE_SHA256 = "9a52704e0ae5b07aaacb8e4fed9f1658e8024694a078695ea45ac79dee4cefcb"
WHEELS_FOR = ("--python-version=3.14", "--platform=pyemscripten_2026_0_wasm32")
REQUIREMENTS = HERE / "requirements.txt"


def fetched() -> Path:
    """A folder with the wheels and Pyodide's archive. It is created atomically."""
    pins = sha256(REQUIREMENTS.read_bytes() + PYODIDE_SHA256.encode()).hexdigest()
    folder = CACHE / pins[:12]
    if not folder.exists():
        CACHE.mkdir(exist_ok=True)
        with TemporaryDirectory(dir=CACHE) as temporary:
            draft = Path(temporary, "draft")
            draft.mkdir()
            _fetch_pyodide(draft)
            _fetch_wheels(draft)
            draft.rename(folder)
    return folder


def run(program: str, *arguments: object) -> None:
    if not (path := shutil.which(program)):
        raise InputError(f"The build needs {program}. Install Node.js 20 or later, with npm.")
    ran = subprocess.run([path, *map(str, arguments)], capture_output=True, errors="replace")
    if ran.returncode:
        raise InputError(f"{Path(program).name} failed:\n{ran.stderr[-4000:]}")


def _fetch_pyodide(folder: Path) -> None:
    run("npm", "pack", f"pyodide@{PYODIDE}", "--pack-destination", folder)
    [archive] = folder.glob("*.tgz")
    if sha256(archive.read_bytes()).hexdigest() != PYODIDE_SHA256:
        raise InputError(f"npm’s copy of Pyodide {PYODIDE} does not have the pinned hash.")


def _fetch_wheels(folder: Path) -> None:
    checked = ("--require-hashes", "--no-deps", "--only-binary=:all:", "-r", REQUIREMENTS)
    platforms = (*WHEELS_FOR, "--platform=win_amd64")
    run(sys.executable, "-m", "pip", "download", *checked, *platforms, "--dest", folder)
