"""Loading and saving model files."""

from functools import cache
from pathlib import Path

import msgspec

from cupula import knowledge
from cupula.errors import InputError, listing
from cupula.files import MEGABYTE, PathLike, read_bytes, write_files
from cupula.models.model import FORMAT, FORMAT_VERSION, Model
from cupula.records import to_json

BUNDLED = ("recovery", "eight-questions", "three-questions", "history")
SIZE_LIMIT = 200 * MEGABYTE

ModelSource = Model | PathLike


class _Header(msgspec.Struct):
    format: object = None
    version: object = None


def load_model(source: ModelSource) -> Model:
    """A bundled model by name, or a model file by path."""
    if isinstance(source, Model):
        return source
    if source in BUNDLED:
        return _bundled(source)
    if not Path(source).exists():
        raise InputError(
            f"There is no model file {source}. Give a path, or {listing(BUNDLED, 'or')}."
        )
    return parse_model(read_bytes(source, SIZE_LIMIT), str(source))


def save_model(model: Model, path: PathLike, *, force: bool = False) -> None:
    """Write a model as one JSON file. Only `force` replaces a file with other content."""
    write_files({Path(path): to_json(model)}, force=force)


def parse_model(data: bytes, name: str) -> Model:
    """A model from the bytes of its file. `name` is what errors call that file."""
    try:
        text = data.decode("utf-8-sig")
        header = msgspec.json.decode(text, type=_Header)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{name} is damaged or is not a model file ({error}). Model files are JSON, such as "
            "the model.json that `cupula fit` writes; a pickle is never opened."
        ) from None
    if header.format != FORMAT:
        raise InputError(f"{name} is not a model file. Use a model.json that `cupula fit` wrote.")
    if isinstance(header.version, int) and header.version > FORMAT_VERSION:
        raise InputError(
            f"{name} has format version {header.version}, from a newer Cupula; this one reads "
            f"up to version {FORMAT_VERSION}. Upgrade Cupula to open it."
        )
    try:
        if header.version in (None, 1, 2):
            return msgspec.convert(_upgraded(msgspec.json.decode(text)), Model)
        return msgspec.json.decode(text, type=Model)
    except ValueError as error:
        raise InputError(f"{name} is damaged: {error}. Get a fresh copy of it.") from None


def _upgraded(document: dict[str, object]) -> dict[str, object]:
    """Version 2 added the task and the interview. Version 3 added kinds and optional fields."""
    implied = {}
    if document.get("version") != 2:
        match document:
            case {"predictor": {"kind": "probit"}}:
                implied = {"task": "prognosis"}
            case {"predictor": {"kind": "bayes"}, "provenance": {"cohort": "none"}}:
                implied = {"task": "diagnosis", "interview": "consultation"}
            case {"predictor": {"kind": "tree" | "linear_svm" | "kernel_svm" | "bayes"}}:
                implied = {"task": "diagnosis"}
    return implied | document | {"version": FORMAT_VERSION}


@cache
def _bundled(name: str) -> Model:
    if name == "history":
        from cupula.models.elicited import history_model  # reads all the clinical knowledge

        return history_model()
    return parse_model((knowledge.FOLDER / "models" / f"{name}.json").read_bytes(), name)
