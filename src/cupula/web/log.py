"""The only thing that the app logs: where a fault happened."""

import logging
import traceback

log = logging.getLogger("cupula.web")


def without_message(error: BaseException) -> str:
    """A traceback that is fit for a log: an exception's message may quote a patient's data."""
    return "".join(traceback.format_tb(error.__traceback__)) + type(error).__name__
