"""Simulated small clinics, to test updating. They are no evidence about real patients.

Each differs from `history` as a real one might: it sees six of the diagnoses, in its own mix;
its patients answer at other rates; and it records only some questions, with blanks.
Run this file for the figures in docs/methods/adaptive.md.
"""

import numpy as np
from msgspec.structs import replace

import cupula
from cupula.evaluate.dataset import Dataset
from cupula.forms.questions import Sheet
from cupula.learn.adaptive.fit import fit_adaptive
from cupula.studies.adaptive.study import DANGEROUS

SEEN, RECORDED, BLANK, DRIFT = 6, 0.6, 0.1, 1.0


def simulated_clinic(seed, patients):
    history, random = cupula.load_model("history"), np.random.default_rng(seed)
    old = history.predictor
    mix = random.dirichlet(np.full(len(old.profiles), 3))
    mix *= np.isin(old.profiles, history.classes[:SEEN])
    profiles = random.choice(len(mix), patients, p=mix / mix.sum())
    codes = np.full((patients, len(old.asks)), np.nan)
    for column, item in enumerate(old.evidence):
        log_odds = np.log(item.likelihoods) + random.normal(0, DRIFT, np.shape(item.likelihoods))
        answers = (log_odds[profiles] + random.gumbel(size=log_odds[profiles].shape)).argmax(axis=1)
        if item.cuts:
            answers = np.array([*item.cuts, 1.01 * item.cuts[-1]])[answers]
        if random.random() < RECORDED:
            codes[:, column] = np.where(random.random(patients) < BLANK, np.nan, answers)
    labels = np.array([history.classes.index(name) for name in old.profiles])[profiles]
    questions = history.sheet({}).only(old.asks).questions
    return Dataset(Sheet(questions, codes), labels, history.classes, np.arange(patients))


def accuracies(patients, clinics):
    """On each clinic's next 1,000 patients, averaged over the clinics."""
    old, scores = cupula.load_model("history").predictor, {}
    for seed in range(clinics):
        clinic = simulated_clinic(seed, patients + 1000)
        train, test = clinic.take(np.arange(patients)), clinic.take(np.arange(1000) + patients)
        stream = np.random.SeedSequence(seed)
        models = {
            "history, every answer": old,
            "history, 8 questions": replace(
                old,
                most_questions=8,
                evidence=tuple(
                    e for e in old.evidence if np.isfinite(test.sheet[e.question]).any()
                ),
            ),
            "afresh": fit_adaptive(train, stream),
            "updated": fit_adaptive(train, stream, start=old, dangerous=DANGEROUS),
        }
        for name, model in models.items():
            right = model.predict(test.sheet, test.classes).labels == test.labels
            scores[name] = scores.get(name, 0) + right.mean() / clinics
    return scores


if __name__ == "__main__":
    for size in (20, 50, 200):
        print(size, {name: f"{score:.1%}" for name, score in accuracies(size, 20).items()})
