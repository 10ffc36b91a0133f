"""The flow diagram: who was in the table, who was left out and why, and who was analysed."""

import textwrap
from collections.abc import Mapping
from dataclasses import dataclass

from cupula.evaluate.dataset import LeftOut
from cupula.evaluate.groups import FEWEST
from cupula.records import Record

# In pixels. It is narrow, so that it can be read on a phone.
WIDTH, STEM, LINE, PADDING, GAP, CHARACTER = 420, 40, 18, 10, 18, 7.2
MOST_GROUPS = 12


class SharedFlow(Record, frozen=True):
    """A Flow in which a count of under five is None, and then the number of rows is too."""

    rows: int | None
    included: int
    left_out: tuple[LeftOut, ...]


@dataclass(frozen=True)
class Box:
    x: int
    y: int
    lines: list[str]
    """The first is its heading."""

    @property
    def width(self) -> int:
        return WIDTH - self.x - (1 if self.x > STEM else 2 * STEM)

    @property
    def height(self) -> int:
        return LINE * len(self.lines) + 2 * PADDING


def flow_boxes(flow: SharedFlow, patients: int, groups: Mapping[str, int | None]) -> list[Box]:
    """From top to bottom. `groups` divide the patients analysed, and are shown if they add up."""
    rows = "" if flow.included == patients else f", in {flow.included:,} rows"
    is_shown = sum(filter(None, groups.values())) == patients and len(groups) <= MOST_GROUPS
    counts = [f"{x.replace('_', ' ')} (n = {n:,})" for x, n in groups.items() if n and is_shown]
    least, most = (sum(x.patients or few for x in flow.left_out) for few in (1, FEWEST - 1))
    up_to = "" if least == most else f" to {flow.included + most:,}"
    contents = [(1, [f"{flow.included + least:,}{up_to} rows in the table"])]
    if flow.left_out:
        sizes = (f"= {x.patients:,}" if x.patients else f"< {FEWEST}" for x in flow.left_out)
        reasons = (f"{x.reason} (n {size})" for x, size in zip(flow.left_out, sizes, strict=True))
        heading = f"{least:,} left out" if least == most else "Left out"
        contents.append((2 * STEM, [heading, *reasons]))
    contents.append((1, [f"{patients:,} patients analysed{rows}", *counts]))
    boxes, y = [], 1
    width = int((WIDTH - 2 * STEM - 2 * PADDING) / CHARACTER)
    for x, texts in contents:
        lines = (textwrap.wrap(text, width, max_lines=4, placeholder="…") for text in texts)
        boxes.append(box := Box(x, y, [line for wrapped in lines for line in wrapped]))
        y += box.height + GAP + (0 if flow.left_out else GAP)
    return boxes
