"""Data only: questions, disorders, safety rules and bundled models, each with its source."""

import json
from collections.abc import Iterable
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

import tomli  # compiled, unlike tomllib, which would take a fifth of the time for one patient

FOLDER = Path(__file__).parent


@cache
def read(name: str) -> dict[str, Any]:
    """The contents of one of this folder's TOML files."""
    try:
        return tomli.loads((FOLDER / f"{name}.toml").read_text(encoding="utf-8"))
    except tomli.TOMLDecodeError as error:
        raise ValueError(f"knowledge/{name}.toml: {error}") from None


@cache
def read_all(folder: str) -> dict[str, dict[str, Any]]:
    """Each file of a folder, by its name."""
    names = sorted(path.stem for path in (FOLDER / folder).glob("*.toml"))
    return {name: read(f"{folder}/{name}") for name in names}


@cache
def version() -> str:
    """A digest of all the clinical content here. Comments and layout do not change it."""
    paths = (path for path in FOLDER.rglob("*.*") if path.suffix in (".toml", ".json", ".po"))
    files = {path.relative_to(FOLDER).as_posix(): path for path in paths}
    return digest((name, _content(name, files[name])) for name in sorted(files))


def digest(contents: Iterable[object]) -> str:
    return sha256(json.dumps(list(contents)).encode()).hexdigest()[:12]


def translated(path: Path) -> list[str]:
    """The lines of a .po file, without its comments except flags such as "fuzzy"."""
    lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    return [line for line in lines if line.startswith(("msg", '"', "#,"))]


def _content(name: str, path: Path) -> object:
    if path.suffix == ".toml":
        return read(name.removesuffix(".toml"))
    return translated(path) if path.suffix == ".po" else json.loads(path.read_bytes())
