"""A Bayes model brought up to date with a clinic's patients, its own figures being the prior."""

import numpy as np
from msgspec.structs import replace

from cupula.cohort.dataset import Dataset
from cupula.learn.adaptive.fresh import SETTING, worth_keeping
from cupula.learn.adaptive.profiles import memberships
from cupula.learn.adaptive.tally import Smoothed, Tally, left_out_fit
from cupula.models.bayes import Bayes
from cupula.records import Floats, Ints

STRENGTHS = (2.0, 4.0, 8.0, 16.0, 32.0, 64.0)
"""How many patients each of the old model's profiles may be worth."""
PRIOR_PATIENTS = 10
"""How many patients its mix of diagnoses is worth. A clinic's mix is its own, so few."""


def updated_model(start: Bayes, train: Dataset, questions: int) -> Bayes:
    """`train` must have every question and class of `start`; it may have others too."""
    known = {item.question: item for item in start.evidence}
    tally = Tally.of(train, fixed={name: item.cuts for name, item in known.items()})
    present, class_of = np.unique(train.labels, return_inverse=True)
    is_known = np.array([question.name in known for question in tally.questions])
    relevance = Smoothed.of(tally, tally.counts(class_of)).relevance
    tally = tally.only(np.union1d(np.flatnonzero(is_known), worth_keeping(relevance, questions)))

    new_classes = [train.classes[i] for i in present if train.classes[i] not in start.profiles]
    profiles = (*start.profiles, *new_classes)
    label_of = np.array([train.classes.index(name) for name in profiles])
    old_prior = np.pad(_likeliest_prior(start, train), (0, len(new_classes)))

    # Where the old model is silent, the clinic's own figures stand.
    counts = tally.counts(train.labels, len(train.classes))
    likelihoods = Smoothed.of(tally, counts).likelihoods[:, label_of]
    is_old = np.array([q.name in known for q in tally.questions])[tally.layout.question_of]
    old_tally = tally.only(np.flatnonzero([q.name in known for q in tally.questions]))
    old = np.vstack([np.transpose(known[q.name].likelihoods) for q in old_tally.questions])
    likelihoods[is_old, : old.shape[1]], patients = _updated(
        old_tally, old, old_prior[: old.shape[1]], label_of[: old.shape[1]], train.labels
    )
    patients = np.append(patients, train.class_counts[label_of[old.shape[1] :]])
    prior = patients + PRIOR_PATIENTS * old_prior
    evidence = [
        replace(item, weight=was.weight, overlap=was.overlap)
        if (was := known.get(item.question))
        else item
        for item in tally.evidence(likelihoods)
    ]
    return Bayes(profiles, {SETTING: tuple((prior / prior.sum()).tolist())}, tuple(evidence))


def _likeliest_prior(start: Bayes, train: Dataset) -> Floats:
    """Of the old model's settings, the one whose mix of diagnoses is most like the clinic's."""
    same_class = np.equal.outer(start.profiles, train.classes)
    shared = same_class.any(axis=0)
    priors = np.array(list(start.priors.values()))
    fits = np.log(priors @ same_class[:, shared]) @ train.class_counts[shared]
    return np.asarray(priors[fits.argmax()])


def _updated(
    tally: Tally, old: Floats, prior: Floats, label_of: Ints, labels: Ints
) -> tuple[Floats, Floats]:
    """The new likelihoods, and how many patients each profile gained."""
    counts, patients = np.zeros_like(old), np.zeros(len(prior))
    for label in np.intersect1d(label_of, labels):
        own, ticks = label_of == label, tally.ticks(np.flatnonzero(labels == label))
        members = memberships(ticks @ np.log(old[:, own]) + np.log(prior[own]))
        counts[:, own], patients[own] = ticks.T @ members, members.sum(axis=0)
    strength = max(STRENGTHS, key=lambda s: left_out_fit(tally, counts, counts - 1, old, s).sum())
    return tally.shrunk(counts, old, strength), patients
