"""Reading within a size limit, and writing without ever leaving half a file."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from cupula.errors import InputError

PathLike = str | os.PathLike[str]
MEGABYTE = 1_000_000


def read_bytes(path: PathLike, limit: int) -> bytes:
    """A whole file, refused unread if it is larger than `limit` bytes."""
    try:
        with Path(path).open("rb") as file:
            size = os.fstat(file.fileno()).st_size  # 0 for a pipe
            data = None if size > limit else file.read((size or limit) + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if data is None or len(data) > limit:
        raise InputError(f"{path} is larger than the limit of {limit / MEGABYTE:,g} MB.")
    return data


def check_outputs(outputs: Iterable[Path], inputs: Iterable[object] = ()) -> None:
    """Refuse outputs that could not be written, or would replace an input.

    Inputs that are not paths, such as a DataFrame, are passed over.
    """
    paths = (source for source in inputs if isinstance(source, str | os.PathLike))
    sources = [path for path in map(Path, paths) if path.exists()]
    for output in outputs:
        if output.exists() and not output.is_file():
            raise InputError(f"{output} is a folder or a device. Name a file to write.")
        if output.exists() and any(output.samefile(source) for source in sources):
            raise InputError(f"{output} is an input, so it is kept. Write somewhere else.")
        folder = next(parent for parent in output.absolute().parents if parent.exists())
        if not folder.is_dir() or not os.access(folder, os.W_OK):
            raise InputError(f"Cannot write {output}: {folder} is not a folder open to writing.")


def write_files(contents: Mapping[Path, str | bytes], inputs: Iterable[object] = ()) -> None:
    """Write every file under a temporary name, then move them all into place."""
    check_outputs(contents, inputs)
    drafts = {path: path.with_name(f".{path.name}.{os.urandom(4).hex()}") for path in contents}
    try:
        for path, content in contents.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            if path.exists():  # a private file stays private
                drafts[path].touch(path.stat().st_mode & 0o777 | 0o600)
            drafts[path].write_bytes(content.encode() if isinstance(content, str) else content)
        for path, draft in drafts.items():
            draft.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
    finally:
        for draft in drafts.values():
            if os.path.lexists(draft):
                draft.unlink()
