"""One patient from the command line, against the least that any numpy program costs."""

import json
import sys

from benchmarks.harness import CUPULA, Row, output, timed
from cupula import assess, prognosis
from cupula.simulate.patients import answers_file

REPEATS = 15
TARGET = 1 / 4  # at most four times the peer


def run(folder):
    answers = folder / "simulated-answers.json"
    answers.write_text(answers_file(), encoding="utf-8")
    peer, _ = timed(lambda: output(sys.executable, "-c", "import numpy"), REPEATS)

    ours, text = timed(lambda: output(CUPULA, "assess", answers, "--json"), REPEATS)
    ranked = [candidate["diagnosis"] for candidate in json.loads(text)["differential"]]
    if ranked != [candidate.diagnosis for candidate in assess(answers).differential]:
        raise AssertionError("The command and the library rank differently")
    yield Row("One patient: assess", "import numpy", ours, peer, TARGET, "as the library")

    ours, text = timed(lambda: output(CUPULA, "prognosis", "--gain", 0.6, "--json"), REPEATS)
    if json.loads(text)["probability"] != prognosis(0.6).probability:
        raise AssertionError("The command and the library give different chances")
    yield Row("One patient: prognosis", "import numpy", ours, peer, TARGET, "as the library")
