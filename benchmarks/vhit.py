"""1,000 head impulse exports, against doing no more than parse their XML and their numbers.

The exports are the three real ones in CUPULA_REFERENCE_DATA, in turn. Run as a script with a
folder, this file is the peer alone.
"""

import os
import shutil
import sys
from pathlib import Path

import numpy as np
from lxml import etree

EXPORTS = 1_000
PEER = "lxml and numpy, parsing only"


def parse(folder):
    """The mean peak head speed of the impulses that were not deleted."""
    total = count = 0
    for path in sorted(Path(folder).iterdir()):
        for impulse in etree.parse(path).iter("{*}HIImpulse", "{*}VW_SHIMPImpulse"):
            head = _numbers(impulse.findtext("{*}HeadVelocitySamples"))
            _numbers(impulse.findtext("{*}EyeVelocitySamples"))
            if impulse.findtext("{*}IsImpulseDeleted") == "false":
                total, count = total + head.max(), count + 1
    return total / count


def _numbers(text):
    if ";" in text:
        return np.fromstring(text.replace(",", "."), sep=";")
    return np.fromstring(text, sep=",")


def _analyse(folder):
    from cupula.api.vhit import iter_vhit

    sides = (side for test in iter_vhit(folder) for _, side in test.sides.items())
    return np.mean([impulse.peak_head_velocity for side in sides for impulse in side.impulses])


def _exports(folder, count):
    real = sorted(Path(os.environ["CUPULA_REFERENCE_DATA"], "vhit").glob("*.xml"))
    folder.mkdir()
    for number in range(count):
        shutil.copyfile(real[number % len(real)], folder / f"{number:04}.xml")
    return folder


def run(folder):
    from benchmarks.harness import CUPULA, Row, output, peak_megabytes, timed

    if "CUPULA_REFERENCE_DATA" not in os.environ:
        print("vHIT is left out: CUPULA_REFERENCE_DATA names no real exports.", file=sys.stderr)
        return
    many, few = _exports(folder / "many", EXPORTS), _exports(folder / "few", EXPORTS // 10)
    (ours, our_speed), (peer, peer_speed) = (
        timed(lambda: _analyse(many)),
        timed(lambda: parse(many)),
    )
    if abs(our_speed - peer_speed) > 0.05:
        raise AssertionError(f"mean peak head speed: {our_speed} against {peer_speed}")
    work = f"{EXPORTS:,} vHIT exports"
    yield Row(f"{work}, library", PEER, ours, peer, 0.5, "same mean peak head speed")

    def command(exports):
        return CUPULA, "vhit", exports, "--json", "--out", folder / "out"

    ours = timed(lambda: output(*command(many)))[0]
    peer = timed(lambda: output(sys.executable, __file__, many))[0]
    yield Row(f"{work}, command with JSON, table and report", PEER, ours, peer, 0.5)
    memory = [peak_megabytes(*command(exports)) for exports in (many, few)]
    yield Row(f"{work}, memory", "Cupula on a tenth as many", *memory, 0.85, unit="MB")


if __name__ == "__main__":
    parse(sys.argv[1])
