"""Updating a Bayes model with a clinic's patients. The old model is the prior."""

from collections.abc import Collection

import numpy as np
from msgspec.structs import replace

from cupula.evaluate.dataset import Dataset
from cupula.learn.adaptive.fresh import SETTLED_AT, worth_keeping
from cupula.learn.adaptive.profiles import memberships
from cupula.learn.adaptive.tally import Smoothed, Tally, left_out_fit
from cupula.models.bayes import Bayes
from cupula.records import Floats, Ints, Mask

STRENGTHS = (2.0, 4.0, 8.0, 16.0, 32.0, 64.0)
"""How many patients each of the old model's profiles may be worth."""
PRIOR_PATIENTS = 10
"""How many patients the old mix of diagnoses is worth. It is few, because clinics differ."""


def updated_model(
    start: Bayes, train: Dataset, questions: int, dangerous: Collection[str]
) -> Bayes:
    """`train` must have every question and class of `start`; it may have others too."""
    known = {item.question: item for item in start.evidence}
    tally = Tally.of(train, fixed={name: item.cuts for name, item in known.items()})
    tally = tally.only(_old_and_useful(tally, start, train.labels, questions))
    added = [train.classes[i] for i in np.unique(train.labels)]
    profiles = (*start.profiles, *(name for name in added if name not in start.profiles))
    label_of, old = np.array([*map(train.classes.index, profiles)]), slice(len(start.profiles))

    # The clinic's own figures are used wherever the old model has none.
    counts = tally.counts(train.labels, len(train.classes))
    likelihoods = Smoothed.of(tally, counts).likelihoods[:, label_of]
    patients = train.class_counts[label_of].astype(float)
    is_known = np.array([question.name in known for question in tally.questions])
    likelihoods[is_known[tally.layout.question_of], old], patients[old] = _updated(
        start, tally.only(np.flatnonzero(is_known)), train
    )
    evidence = tuple(
        replace(item, weight=was.weight, overlap=was.overlap)
        if (was := known.get(item.question))
        else item
        for item in tally.evidence(likelihoods, train.labels, label_of)
    )
    priors = _priors(start, train, patients, np.isin(profiles, list(dangerous)))
    return Bayes(profiles, priors, evidence, SETTLED_AT, most_questions=questions)


def _priors(
    start: Bayes, train: Dataset, patients: Floats, dangerous: Mask
) -> dict[str, tuple[float, ...]]:
    """The clinic's mix moves its own setting and the default one. The others keep theirs.

    A dangerous cause never becomes rarer: a clinic may have missed it, or may yet see it.
    """
    own, priors = {next(iter(start.priors)), _likeliest_setting(start, train)}, {}
    is_new = np.arange(len(patients)) >= len(start.profiles)
    for setting, old in start.priors.items():
        before = np.pad(old, (0, is_new.sum()))
        if setting in own:
            shares = (PRIOR_PATIENTS * before + patients) / (PRIOR_PATIENTS + patients.sum())
        else:
            added = is_new * patients / (PRIOR_PATIENTS + patients.sum())
            shares = added + (1 - added.sum()) * before
        held = np.zeros(len(shares), bool)
        while (fallen := dangerous & ~held & (shares < before)).any():
            held |= fallen
            room = (1 - before[held].sum()) / shares[~held].sum()
            shares = np.where(held, before, room * shares)
        priors[setting] = tuple(shares.tolist())
    return priors


def _old_and_useful(tally: Tally, start: Bayes, labels: Ints, questions: int) -> Ints:
    """The old model's questions in its own order, then the clinic's that are worth adding.

    Some column always looks useful by chance, so the threshold rises with their number.
    """
    names = [question.name for question in tally.questions]
    class_of = np.unique(labels, return_inverse=True)[1]
    relevance = Smoothed.of(tally, tally.counts(class_of)).relevance
    useful = worth_keeping(relevance, questions)
    useful = useful[relevance[useful].sum(axis=1) > np.log(len(names))]
    return np.array([*dict.fromkeys([*map(names.index, start.asks), *useful])])


def _updated(start: Bayes, tally: Tally, train: Dataset) -> tuple[Floats, Floats]:
    """The old tables, updated with these patients, and how many of them each profile had."""
    old = np.vstack([np.transpose(item.likelihoods) for item in start.evidence])
    prior = np.array(start.priors[_likeliest_setting(start, train)])
    counts, patients = np.zeros_like(old), np.zeros_like(prior)
    for label in np.unique(train.labels):
        if (own := np.equal(start.profiles, train.classes[label])).any():
            rows = np.flatnonzero(train.labels == label)
            one_hot = tally.one_hot(rows)
            scores = one_hot @ np.log(old[:, own]) + np.log(prior[own])
            members = memberships(scores, train.patients[rows])
            counts[:, own] = one_hot.T @ members
            patients[own] += members.sum(axis=0)
    strength = max(STRENGTHS, key=lambda s: left_out_fit(tally, counts, counts - 1, old, s).sum())
    return tally.shrunk(counts, old, strength), patients


def _likeliest_setting(start: Bayes, train: Dataset) -> str:
    """Of the old model's settings, the one whose mix of diagnoses is most like the clinic's."""
    same_class = np.equal.outer(start.profiles, train.classes)
    shared = same_class.any(axis=0)
    priors = np.array(list(start.priors.values()))
    fits = np.log(priors @ same_class[:, shared]) @ train.class_counts[shared]
    return list(start.priors)[int(fits.argmax())]
