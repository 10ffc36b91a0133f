"""The unit of a column of times, where its name or its codebook entry says."""

import re

from cupula.cohort.recognise import tokens

DAYS_IN = {"hour": 1 / 24, "day": 1, "week": 7, "month": 365.25 / 12, "year": 365.25}


def unit_in(name: str) -> str | None:
    """Such as "day", for `days_to_visit`."""
    units = {*re.findall("|".join(DAYS_IN), tokens(name))}
    return units.pop() if len(units) == 1 else None


def duration(time: float, name: str) -> str:
    """Such as "12 months". If the column's name has no unit, the name itself is shown."""
    if unit := unit_in(name):
        return f"{time:g} {unit}{'' if time == 1 else 's'}"
    return f"{time:g} ({name})"
