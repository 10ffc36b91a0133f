"""The arithmetic of a Bayes model, on every question's table stacked into one array.

A possible answer to any question is a row of that array, and the last row stands for a blank.
A patient is then a list of rows, and one patient or a million go through the same few steps.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from cupula.models.odds import softmax
from cupula.records import Floats, Ints, Mask

NO_QUESTION = -1
TINY = 1e-300
LOWEST_ANSWER_RATE = 0.01
TIE_DIGITS = 9  # gains this close are tied, so that rounding error never picks the question
CELLS_AT_ONCE = 2**16  # working arrays that stay in the processor's cache


class Layout:
    """Which row each answer to each question has."""

    def __init__(self, widths: Sequence[int], cuts: Sequence[Sequence[float]]) -> None:
        self.widths = np.array(widths, dtype=np.intp)
        self.starts = np.cumsum(self.widths) - self.widths
        self.blank = int(self.widths.sum())
        self.question_of = np.repeat(np.arange(len(widths)), self.widths)
        self._binned = np.flatnonzero(self.widths == [len(each) + 1 for each in cuts])
        self._cuts = np.full((max(map(len, cuts), default=0), 1, len(self._binned)), np.inf)
        for column, question in enumerate(self._binned.tolist()):
            self._cuts[: len(cuts[question]), 0, column] = cuts[question]

    def rows(self, codes: Floats) -> Ints:
        """From codes with a column per question. A code that no question offers is a blank."""
        position = codes.copy()
        position[:, self._binned] = (codes[:, self._binned] > self._cuts).sum(axis=0)
        return np.where(np.isfinite(codes), position + self.starts, self.blank).astype(np.intp)

    def totals(self, table: Floats) -> Floats:
        """Beside each row of a table, the sum of its question's rows."""
        return np.asarray(np.add.reduceat(table, self.starts)[self.question_of])


class Engine:
    """Works on scores: a row per patient, with each profile's unnormalised log probability."""

    def __init__(
        self,
        layout: Layout,
        likelihoods: Floats,
        class_of: Ints,
        weights: Floats,
        answered: Floats,
        overlaps: Sequence[str | None],
        trust: float,
    ) -> None:
        """`likelihoods` has a row per answer, `answered` one per question; columns are profiles."""
        self.layout, self._answered, self._trust = layout, answered, trust
        self._steps = np.zeros((layout.blank + 1, len(class_of)))
        self._steps[:-1] = weights[layout.question_of, None] * np.log(likelihoods)
        self._log_rates = np.log(np.maximum([1 - answered, answered], LOWEST_ANSWER_RATE))

        self._membership = np.equal.outer(class_of, np.arange(class_of.max() + 1)).astype(float)
        # Each class's profiles side by side, padded with zeros, so that one product serves all.
        most = np.bincount(class_of).max()
        self._members = np.argsort(-self._membership.T, axis=1, kind="stable")[:, :most]
        is_member = np.take_along_axis(self._membership.T, self._members, axis=1)
        exact = likelihoods / layout.totals(likelihoods)
        self._by_class = exact.T[self._members] * is_member[..., None]

        self._grouped = np.flatnonzero([group is not None for group in overlaps])
        groups = np.array([overlaps[question] for question in self._grouped.tolist()])
        self._same_group = groups[:, None] == groups
        self._listed_before = np.triu(self._same_group, 1)

    def scores(self, prior: Floats, answers: Ints) -> Floats:
        """The scores after these answers. Of questions that overlap, the first listed counts."""
        if self._grouped.size:
            answers, grouped = answers.copy(), answers[:, self._grouped]
            repeated = (grouped != self.layout.blank) @ self._listed_before
            answers[:, self._grouped] = np.where(repeated, self.layout.blank, grouped)
        blocks = _blocks(len(answers), answers.shape[1] * prior.shape[-1])
        steps = np.vstack([self._steps[answers[rows]].sum(axis=1) for rows in blocks])
        return np.asarray(np.log(prior) + steps)

    def posterior(self, prior: Floats, scores: Floats) -> Floats:
        """A column per class."""
        return tempered(prior @ self._membership, softmax(scores) @ self._membership, self._trust)

    def information(self, scores: Floats) -> Floats:
        """Each question's expected information gain about the class, in bits."""
        shares, gains = softmax(scores), []
        for rows in _blocks(len(shares), len(self._members) * self.layout.blank):
            joint = shares[rows, self._members].transpose(1, 0, 2) @ self._by_class
            by_answer = _plogp(joint).sum(axis=0) - _plogp(joint.sum(axis=0))
            gains.append(np.add.reduceat(by_answer, self.layout.starts, axis=1))
        return np.asarray(np.vstack(gains) - _plogp(shares @ self._membership).sum(axis=1)[:, None])

    def overlapped(self, heard: Mask) -> Mask:
        """The questions that overlap with one that has been answered."""
        overlapped = np.zeros_like(heard)
        overlapped[:, self._grouped] = heard[:, self._grouped] @ self._same_group
        return overlapped

    def choose(self, scores: Floats, askable: Mask, with_blanks: Floats) -> Ints:
        """Each row's most informative question, allowing for the chance of no answer.

        `with_blanks` are scores that also use which questions were left blank. They only predict
        the next blank: a blank is never evidence of a diagnosis.
        """
        answer_rates = softmax(with_blanks) @ self._answered.T
        gains = (self.information(scores) * answer_rates).round(TIE_DIGITS)
        best = np.where(askable, gains, -np.inf).argmax(axis=1)
        return np.where(askable.any(axis=1), best, NO_QUESTION)

    def interview(
        self, prior: Floats, answers: Ints, most: int, settled_at: float
    ) -> Iterator[tuple[Ints, Ints]]:
        """Turn by turn: the patients who are still being asked, and the question put to each.

        Patients who have so far answered alike share one path, which is worked out once.
        """
        patients, path = np.arange(len(answers)), np.zeros(len(answers), np.intp)
        scores = with_blanks = np.log(prior)[None]
        asked, heard = np.zeros((2, 1, answers.shape[1]), bool)
        for _ in range(most):
            unsure = (self.posterior(prior, scores).max(axis=1) < settled_at) | ~heard.any(axis=1)
            choice = np.full(len(scores), NO_QUESTION)
            askable = ~(asked | self.overlapped(heard))
            choice[unsure] = self.choose(scores[unsure], askable[unsure], with_blanks[unsure])
            going = choice[path] != NO_QUESTION
            if not going.any():
                return
            patients, path = patients[going], path[going]
            yield patients, choice[path]

            width = self.layout.blank + 1
            forks = path * width + answers[patients, choice[path]]
            forks, path = np.unique(forks, return_inverse=True)
            parent, answer = np.divmod(forks, width)
            question, given = choice[parent], answer != self.layout.blank
            scores = scores[parent] + self._steps[answer]
            with_blanks = with_blanks[parent] + self._steps[answer]
            with_blanks += self._log_rates[1 * given, question]
            asked, heard, latest = asked[parent], heard[parent], (np.arange(len(forks)), question)
            asked[latest], heard[latest] = True, given


def tempered(prior: Floats, posterior: Floats, trust: float) -> Floats:
    """Move the log odds only that share of the way from the prior to the posterior."""
    if trust == 1:
        return posterior
    return softmax(trust * np.log(posterior + TINY) + (1 - trust) * np.log(prior + TINY))


def _plogp(shares: Floats) -> Floats:
    terms = np.log2(shares + TINY)
    terms *= shares
    return np.asarray(terms)


def _blocks(rows: int, cells_per_row: int) -> list[slice]:
    size = 1 + CELLS_AT_ONCE // max(1, cells_per_row)
    return [slice(start, start + size) for start in range(0, max(1, rows), size)]
