"""What every benchmark shares: timing, running commands, and the row that it reports."""

import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

CUPULA = str(Path(sys.executable).with_name("cupula"))


@dataclass(frozen=True)
class Row:
    """One comparison. `target` is the least that peer / ours should be; None if there is none."""

    work: str
    peer_name: str
    ours: float
    peer: float
    target: float | None = None
    agreement: str = ""
    unit: str = "s"


def timed(function, repeats=3):
    """The best time of several calls, and the last result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - start)
    return min(times), result


def output(*command):
    """Run a command to its end and return what it printed."""
    ran = subprocess.run([*map(str, command)], capture_output=True, text=True)
    if ran.returncode:
        raise RuntimeError(ran.stderr)
    return ran.stdout


def peak_megabytes(*command):
    """A command's peak resident memory, measured from a fresh parent so that ours adds nothing."""
    watcher = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    return int(output(sys.executable, "-c", watcher, *command)) / 1024
