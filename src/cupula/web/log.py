"""The app logs only where an error happened, and never any data."""

import logging
import traceback

log = logging.getLogger("cupula.web")


class OncePerMinute(logging.Filter):
    """So that a stream of malformed requests cannot fill the disk."""

    def __init__(self) -> None:
        super().__init__()
        self._last: dict[tuple[str, int], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        place = record.pathname, record.lineno
        if abs(record.created - self._last.get(place, 0)) < 60:
            return False
        self._last[place] = record.created
        return True


def without_message(error: BaseException) -> str:
    """A traceback without the exception's message, which may quote a patient's data."""
    return "".join(traceback.format_tb(error.__traceback__)) + type(error).__name__
