"""An accuracy study's report."""

from cupula.models.model import Model
from cupula.reports.figures import roc_plot
from cupula.reports.page import Report, render
from cupula.studies.accuracy.results import AccuracyResults
from cupula.studies.accuracy.wording import ratio

PREVALENCES = (0.01, 0.05, 0.1, 0.25, 0.5)
# STARD 2015 (BMJ 2015;351:h5527). The topics are in our own words; the numbers are its own.
STARD = {
    "1": "title", "2": "abstract", "3": "background", "4": "objectives",
    "5": "prospective or retrospective", "6": "eligibility", "7": "how patients were identified",
    "8": "setting and dates", "9": "consecutive, random or convenience series",
    "10a": "how the test was done", "10b": "how the reference standard was done",
    "11": "why that reference standard", "12a": "positivity of the test",
    "12b": "positivity of the reference standard", "13a": "blinding of the test",
    "13b": "blinding of the reference standard", "14": "analysis", "15": "indeterminate results",
    "16": "missing data", "17": "analyses of variability", "18": "intended sample size",
    "19": "flow of participants", "20": "characteristics", "21a": "severity of the condition",
    "21b": "other diagnoses", "22": "time between the two tests", "23": "cross tabulation",
    "24": "estimates and their precision", "25": "adverse events", "26": "limitations",
    "27": "implications", "28": "registration", "29": "protocol", "30": "funding",
}  # fmt: skip


def draw(results: AccuracyResults, model: Model | None) -> Report:
    curves = {test.test: test.roc for test in results.tests if test.roc}
    reported = {*results.methods, "19", "24"}
    reported |= {"20"} if len(results.characteristics) > 1 else set()
    reported |= {"23"} if results.index_test.counts else set()
    done = [f"{item} {topic}" for item, topic in STARD.items() if item in reported]
    left = [f"{item} {topic}" for item, topic in STARD.items() if item not in reported]
    figures = {"roc": roc_plot(curves)} if curves else {}
    after = [(share, _after_the_test(results, share)) for share in PREVALENCES]
    return render(__package__, figures, results, ratio=ratio, elsewhere=after, stard=(done, left))


def _after_the_test(results: AccuracyResults, before: float) -> list[float]:
    """The chance of the condition after a positive test, and after a negative one."""
    found, cleared = results.sensitivity.estimate, results.specificity.estimate
    return [
        before * having / (before * having + (1 - before) * without)
        if having or without
        else before
        for having, without in ((found, 1 - cleared), (1 - found, cleared))
    ]
