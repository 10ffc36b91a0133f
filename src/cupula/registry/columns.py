"""Column types for times and JSON."""

import zlib
from datetime import UTC, datetime
from typing import Any

import msgspec
from sqlalchemy import DateTime, Dialect, LargeBinary, Text, TypeDecorator


class UtcDateTime(TypeDecorator[datetime]):
    """Stored in UTC, and read in the server's time zone."""

    impl, cache_ok = DateTime, True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC).astimezone()


class Json(TypeDecorator[Any]):
    impl, cache_ok = Text, True

    def __init__(self, shape: Any) -> None:
        super().__init__()
        self.shape = shape

    def process_bind_param(self, value: object, dialect: Dialect) -> str | None:
        return None if value is None else msgspec.json.encode(value).decode()

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return None if value is None else msgspec.json.decode(value, type=self.shape)


class CompressedJson(TypeDecorator[Any]):
    """It is read as plain dicts, so it still opens after its class has changed."""

    impl, cache_ok = LargeBinary, True

    def process_bind_param(self, value: object, dialect: Dialect) -> bytes:
        return zlib.compress(msgspec.json.encode(value))

    def process_result_value(self, value: bytes | None, dialect: Dialect) -> Any:
        return value and msgspec.json.decode(zlib.decompress(value))
