"""Run Cupula beside its peers and print the table: `python -m benchmarks [NAME...]`.

Each module yields rows from `run(folder)`, and raises if its answers and the peer's disagree.
"""

import sys
import tempfile
from importlib import import_module
from pathlib import Path

NAMES = ("recovery", "tree", "svm", "patient", "web", "tables", "vhit")


def line(row):
    ratio = row.peer / row.ours
    verdict = "" if row.target is None else "met" if ratio >= row.target else "**missed**"
    target = "" if row.target is None else f"{row.target:.3g}x {verdict}"
    figures = [
        f"{value:.3g} {row.unit}" if value < 1000 else f"{value:,.0f} {row.unit}"
        for value in (row.ours, row.peer)
    ]
    cells = [row.work, row.peer_name, *figures, f"{ratio:.3g}x", target, row.agreement]
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    print("| Work | Peer | Cupula | Peer | Peer / Cupula | Target | Agreement |")
    print("|---|---|--:|--:|--:|---|---|")
    for name in sys.argv[1:] or NAMES:
        with tempfile.TemporaryDirectory() as folder:
            for row in import_module(f"benchmarks.{name}").run(Path(folder)):
                print(line(row), flush=True)
