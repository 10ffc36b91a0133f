"""Named accounts, and the sessions that they sign in to."""

import re
import secrets
import threading
import unicodedata
from collections.abc import Sequence
from datetime import timedelta
from functools import cache
from hashlib import sha256

import sqlalchemy as sa
from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from cupula.errors import InputError
from cupula.registry.database import Clinic, StorageError, Transaction
from cupula.registry.tables import Role, SignIn, User

SHORTEST_PASSWORD, LONGEST_PASSWORD = 12, 1000
IDLE, LONGEST_SESSION = timedelta(minutes=30), timedelta(hours=12)
NAME = re.compile(r"\w[\w.@' -]{0,63}")
LONGEST_TYPED_NAME = 256
HASHER = PasswordHasher()
_hashing = threading.Semaphore(2)  # each hash takes 64 MB


def plain_name(name: str) -> str:
    if len(name) > LONGEST_TYPED_NAME:  # normalising takes quadratic time
        return ""
    return " ".join(unicodedata.normalize("NFKC", name).lower().split())


def checked_name(name: str) -> str:
    if not NAME.fullmatch(name := plain_name(name)):
        raise InputError("An account’s name has up to 64 letters, digits, spaces or . @ ' - _")
    return name


def hashed(password: str, name: str) -> str:
    if not SHORTEST_PASSWORD <= len(password) <= LONGEST_PASSWORD:
        raise InputError(
            f"A password needs {SHORTEST_PASSWORD} to {LONGEST_PASSWORD:,} characters. "
            "A few unrelated words make a good one."
        )
    if plain_name(password) == plain_name(name) or len(set(password)) < 5:
        raise InputError("That password is too easy to guess. Use a few unrelated words.")
    with _hashing:
        return HASHER.hash(unicodedata.normalize("NFKC", password))


def verified(clinic: Clinic, name: str, password: str) -> User | None:
    """The account, if the password is right. An unknown name takes as long as a known one.

    A hash that was made with weaker settings than today's is replaced.
    """
    if len(password) > LONGEST_PASSWORD:
        return None
    plain = unicodedata.normalize("NFKC", password)
    with clinic.reading() as tx:
        user = tx.db.scalar(sa.select(User).filter_by(name=plain_name(name), active=True))
    with _hashing:
        try:
            HASHER.verify(user.password_hash if user else _dummy_hash(), plain)
        except VerificationError:
            return None
        if not user or not HASHER.check_needs_rehash(user.password_hash):
            return user
        stronger = HASHER.hash(plain)
    with clinic.writing(user.name) as tx:
        unchanged = sa.update(User).filter_by(id=user.id, password_hash=user.password_hash)
        tx.db.execute(unchanged.values(password_hash=stronger))
    return verified(clinic, name, password)


def everyone(tx: Transaction) -> Sequence[User]:
    return tx.db.scalars(sa.select(User).order_by(User.name)).all()


def find(tx: Transaction, name: str) -> User | None:
    return tx.db.scalar(sa.select(User).filter_by(name=plain_name(name)))


def named(tx: Transaction, name: str) -> User:
    if user := find(tx, name):
        return user
    raise InputError(f"There is no account named {name!r}.")


def add(tx: Transaction, name: str, role: Role, password_hash: str) -> User:
    if find(tx, name := checked_name(name)):
        raise InputError(f"There is an account named {name!r} already.")
    tx.log(f"added the {role} {name}")
    return tx.add(User(name=name, role=role, password_hash=password_hash))


def set_password(tx: Transaction, user: User, password_hash: str) -> None:
    user.password_hash = password_hash
    _end_sessions(tx, user)
    tx.log(f"set the password of {user.name}")


def set_role(tx: Transaction, user: User, role: Role) -> None:
    user.role = role
    _require_an_administrator(tx)
    tx.log(f"gave {user.name} the role of {role}")


def set_active(tx: Transaction, user: User, active: bool) -> None:
    """An account is disabled and never removed, because signed visits name it."""
    user.active = active
    _require_an_administrator(tx)
    _end_sessions(tx, user)
    tx.log(f"{'enabled' if active else 'disabled'} the account {user.name}")


def revoke(tx: Transaction, user: User) -> None:
    _end_sessions(tx, user)
    tx.log(f"ended every session of {user.name}")


def digest(token: str) -> str:
    return sha256(token.encode(errors="replace")).hexdigest()


def sign_in(tx: Transaction, user: User) -> str:
    """The token of a new session, for a user whose password was verified a moment ago."""
    current = tx.get(User, user.id)
    if not current.active or current.password_hash != user.password_hash:
        raise InputError("This account has just been changed. Sign in again.")
    tx.db.execute(sa.delete(SignIn).where(~_is_live(tx)))
    token = secrets.token_urlsafe(24)  # 192 random bits
    tx.add(SignIn(user_id=user.id, token_hash=digest(token), started=tx.now, last_seen=tx.now))
    tx.log("signed in")
    return token


def sign_out(clinic: Clinic, who: str, session_id: int) -> None:
    """End a session. If that cannot be saved, it is ended in memory."""
    try:
        with clinic.writing(who) as tx:
            tx.db.execute(sa.delete(SignIn).filter_by(id=session_id))
            tx.log("signed out")
    except StorageError:
        clinic.ended_sessions.add(session_id)


def session_of(tx: Transaction, token: str) -> SignIn | None:
    return tx.db.scalar(sa.select(SignIn).filter_by(token_hash=digest(token)).where(_is_live(tx)))


def sessions(tx: Transaction) -> Sequence[SignIn]:
    return tx.db.scalars(sa.select(SignIn).where(_is_live(tx))).all()


def touch(tx: Transaction, session_id: int) -> None:
    tx.db.execute(sa.update(SignIn).filter_by(id=session_id).values(last_seen=tx.now))


def _is_live(tx: Transaction) -> sa.ColumnElement[bool]:
    return sa.and_(
        SignIn.last_seen > tx.now - IDLE,
        SignIn.started > tx.now - LONGEST_SESSION,
        SignIn.id.not_in([*tx.clinic.ended_sessions]),
    )


def _end_sessions(tx: Transaction, user: User) -> None:
    tx.db.execute(sa.delete(SignIn).filter_by(user_id=user.id))


def _require_an_administrator(tx: Transaction) -> None:
    if not tx.db.scalar(sa.select(User.id).filter_by(role="administrator", active=True)):
        raise InputError("That would leave the clinic with no administrator. Make another first.")


@cache
def _dummy_hash() -> str:
    return HASHER.hash(secrets.token_urlsafe())
