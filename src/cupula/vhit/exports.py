"""Tell which format a file is in, by its contents, and hand it to that format's reader."""

import re
from typing import Any

from cupula.errors import InputError
from cupula.vhit.ics import read_ics
from cupula.vhit.recording import Recording, SideName

ICS_CSV = re.compile(rb'^[ ,;\t"]*(?:Test Date|Test Type|Tipo de Prueba)[ :"]*[,;\t]', re.I | re.M)
TRACE_HEADER = re.compile(rb"head.?velocity", re.I)
USE_XML = "In the ICS Impulse software, export the patient's head impulse tests as XML instead."


def read_export(content: bytes | Any, positive: SideName = "right") -> list[Recording]:
    """The tests in a file or a DataFrame. `positive` is as in `align`."""
    if isinstance(content, bytes) and _is_ics_xml(content):
        return read_ics(content)
    from cupula.vhit.table import read_trace_table  # its libraries are slow to load

    return read_trace_table(content, positive)


def _is_ics_xml(data: bytes) -> bool:
    """Refuses the device's other exports by name."""
    start = data[:8_000].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    if not start:
        raise InputError("The file is empty.")
    if start.startswith(b"<TestUID>"):
        raise InputError(f"This is ICS Impulse's raw text export, which is not read. {USE_XML}")
    if start.startswith(b"<"):
        return True
    if ICS_CSV.search(start) and not TRACE_HEADER.search(start):
        other = re.search(rb"VVOR|RVVO|VORS|SRVO", start)
        test = ", and of a VVOR or VORS test, not of head impulses" if other else ""
        raise InputError(f"This is an ICS Impulse CSV export{test}. It is not read. {USE_XML}")
    return False
