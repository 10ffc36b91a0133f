"""Making a clinic."""

from pathlib import Path

from cupula.files import PathLike
from cupula.registry import accounts
from cupula.registry.database import Clinic, new_folder
from cupula.registry.tables import ClinicSettings


def create(folder: PathLike, user: str, password: str, example: bool = False) -> None:
    """A private folder, with `user` as its first administrator."""
    user = accounts.checked_name(user)
    hashed = accounts.hashed(password, user)
    with (
        new_folder(Path(folder)),
        Clinic(folder, is_new=True) as clinic,
        clinic.writing(user) as tx,
    ):
        tx.add(ClinicSettings(id=1, is_example=example))
        accounts.add(tx, user, "administrator", hashed)
        if example:
            from cupula.registry.example import fill

            fill(tx)
