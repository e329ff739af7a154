"""Two-sample permutation tests, with p-values from formulas in place of random shuffles.

Each row gets a score that is computed from the two samples pooled, blind to which one it is in.
If both come from one population, the new sample is a random subset of the pooled rows, and that
alone gives the distribution of its total score, whatever the ties, the skew or the sample sizes.
Where rows belong to subjects, it is a random subset of the subjects, each with its mean score.
"""

from dataclasses import dataclass

import numpy as np

from densify._core.arrays import Array, Bools, Floats, Ints
from densify._core.ordering import occurrence

SCORE_STEPS = 255  # Scores are rounded to a lattice, so that a test's cost is one pass over them.
LEAST_Z = 1.5  # Nearer its mean than this, a statistic is no evidence, and its p-value is 1.
SHORTLIST = 3
MOST_NEWTON_STEPS, NEWTON_TOLERANCE = 100, 1e-9
LEAST_STEP_LENGTH = 1e-10
LARGE_EXPECTED_COUNT = 20  # From here on, a cell's deviance is χ² on one degree of freedom.


@dataclass(frozen=True)
class Samples:
    """Which of the pooled rows are new, and which subject each is from, numbered from 0.

    No subject has rows in both samples. Without `subjects`, rows are independent.
    """

    is_new: Bools
    subjects: Ints | None = None

    def take(self, rows: Ints) -> "Samples":
        """Some of the rows."""
        if self.subjects is None:
            return Samples(self.is_new[rows])
        return Samples(self.is_new[rows], np.unique(self.subjects[rows], return_inverse=True)[1])

    def sizes(self) -> tuple[int, int]:
        """The numbers of independent units, rows or subjects, in the old sample and the new."""
        is_new = self.is_new[self.one_row_each()]
        return int(np.count_nonzero(~is_new)), int(np.count_nonzero(is_new))

    def one_row_each(self) -> Ints | slice:
        """A row of each subject, drawn at random, so that the rows are independent."""
        if self.subjects is None:
            return slice(None)
        rows = np.empty(self.subjects.max() + 1, np.intp)
        shuffled = np.random.default_rng(0).permutation(len(self.subjects))
        rows[self.subjects[shuffled]] = shuffled
        return rows

    def exchangeable_rows(self, rng: np.random.Generator, most: int | None = None) -> Ints:
        """Rows to test: at most `most` of each sample, with subjects of like sizes in both.

        A mean of 50 visits varies less than a mean of 2, so such subjects could not be swapped.
        Each keeps no more rows than the subject at the same quantile of size in the other sample.
        """
        sides = [np.flatnonzero(~self.is_new), np.flatnonzero(self.is_new)]
        if self.subjects is None and most is None:
            return np.arange(len(self.is_new))
        sides = [rng.permutation(rows)[:most] for rows in sides]
        if self.subjects is None:
            return np.concatenate(sides)
        sides = [rows[np.argsort(self.subjects[rows], kind="stable")] for rows in sides]
        sizes = [np.unique(self.subjects[rows], return_counts=True)[1] for rows in sides]
        kept = []
        for rows, own, other in zip(sides, sizes, sizes[::-1], strict=True):
            ranks = np.argsort(np.lexsort((rng.random(len(own)), own)))
            limits = np.sort(other)[((ranks + 0.5) * len(other) / len(own)).astype(np.intp)]
            kept.append(rows[occurrence(self.subjects[rows]) < np.repeat(limits, own)])
        return np.concatenate(kept)

    def p_value(self, scores: Array) -> float:
        """Two-sided, for a difference in mean score. Rows whose score is NaN take no part."""
        scores, is_new = np.asarray(scores, float), self.is_new
        scored = ~np.isnan(scores)
        if not scored.all():
            scores, is_new = scores[scored], is_new[scored]
        if self.subjects is not None:
            subjects = self.subjects[scored]
            rows = np.bincount(subjects)
            scores = np.bincount(subjects, scores)[rows > 0] / rows[rows > 0]
            is_new = np.bincount(subjects, is_new)[rows > 0] > 0
        if not len(scores) or (spread := np.ptp(scores)) == 0:
            return 1.0
        steps = np.rint((scores - scores.min()) * (SCORE_STEPS / spread)).astype(np.intp)
        total = np.bincount(steps)
        new = np.bincount(steps[is_new], minlength=len(total))
        used = np.flatnonzero(total)
        return linear_p_value(used.astype(float), (total - new)[used], new[used])


def shortlist(z: Array) -> Ints:
    """The few of a family of tests that are worth an accurate p-value, given a rough z for each.

    The rest count as 1, which can raise no false alarm.
    """
    from scipy.special import ndtri

    size = np.abs(z).ravel()
    # Beyond this, a normal p-value times the number of tests is below 1.
    notable = np.flatnonzero(size > -ndtri(0.5 / max(len(size), 1)))
    return notable[np.argsort(-size[notable], kind="stable")[:SHORTLIST]]


def z_score(scores: Array, old: Array, new: Array) -> float:
    """The new sample's total score, in standard deviations from its mean over all permutations.

    `old` and `new` count the rows that have each score.
    """
    total, n_old, n_new = old + new, float(old.sum()), float(new.sum())
    if not (n_old and n_new):
        return 0.0
    n = n_old + n_new
    centred = scores - total @ scores / n
    variance = n_old * n_new / (n * (n - 1)) * (total @ centred**2)
    return float(new @ centred / np.sqrt(variance)) if variance > 0 else 0.0


def linear_p_value(scores: Floats, old: Array, new: Array) -> float:
    """Twice the smaller tail of the new sample's total score, over all permutations.

    The normal approximation is wrong by orders of magnitude far out in the tail of a skewed
    score. This is the double saddlepoint approximation, with its continuity correction (Skovgaard
    1987), in the form 1 − Φ(w + log(u/w)/w). For a logistic regression of the sample on the score,
    w is the root of the likelihood-ratio statistic, and u is a Wald statistic.
    """
    from scipy.special import ndtr

    z = z_score(scores, old, new)
    if abs(z) < LEAST_Z:
        return 1.0
    total = old + new
    n, n_new = float(total.sum()), float(new.sum())
    scores = np.sign(z) * (scores - total @ scores / n)
    scores /= np.sqrt(total @ scores**2 / n)
    # The least by which a swap of two rows can lower the total.
    swaps = np.subtract.outer(scores[new > 0], scores[old > 0])
    step = swaps[swaps > 0].min()
    corrected = new @ scores - step / 2
    if corrected <= 0:
        return 1.0
    slope, gain, information = _logistic_fit(scores, total, np.array([n_new, corrected]))
    w = np.sqrt(2 * max(gain, 0))
    if w < 1:
        return 1.0
    # u = 2 sinh(slope step / 2) / step × √(information / that of the intercept alone)
    log_sinh = slope * step / 2 + np.log(-np.expm1(-slope * step))
    log_u = log_sinh - np.log(step) + np.log(information / (n_new * (1 - n_new / n))) / 2
    return min(2 * float(ndtr(-(w + (log_u - np.log(w)) / w))), 1.0)


def _logistic_fit(scores: Floats, total: Array, sums: Floats) -> tuple[float, float, float]:
    """The slope, its gain in log likelihood, and the determinant of the information.

    `sums` are the sufficient statistics: the new sample's size and its total score.
    """
    from scipy.special import expit

    design = np.stack([np.ones(len(scores)), scores])

    def log_likelihood(coefficients: Floats) -> float:
        return float(coefficients @ sums - total @ np.logaddexp(0, coefficients @ design))

    coefficients = np.array([np.log(sums[0] / (total.sum() - sums[0])), 0])
    best = at_null = log_likelihood(coefficients)
    for _ in range(MOST_NEWTON_STEPS):
        chances = expit(coefficients @ design)
        information = (design * (total * chances * (1 - chances))) @ design.T
        gradient = sums - design @ (total * chances)
        move = np.linalg.solve(information + NEWTON_TOLERANCE * np.eye(2), gradient)
        if gradient @ move < NEWTON_TOLERANCE * (1 + best - at_null):
            break
        length = 1.0
        while log_likelihood(coefficients + length * move) < best and length > LEAST_STEP_LENGTH:
            length /= 2
        coefficients = coefficients + length * move
        best = log_likelihood(coefficients)
    determinant = max(float(np.linalg.det(information)), NEWTON_TOLERANCE)
    return float(coefficients[1]), best - at_null, determinant


def deviance(old: Array, new: Array, new_share: float) -> Floats:
    """Each cell's term of G = 2 Σ O log(O/E), where `new_share` of its rows should be new."""
    from scipy.special import xlogy

    total = old + new
    fitted = xlogy(old, old) + xlogy(new, new) - xlogy(total, total)
    return np.asarray(2 * (fitted - xlogy(new, new_share) - xlogy(old, 1 - new_share)))


def split_deviance(old: Array, new: Array, n_old: float, n_new: float) -> Floats:
    """G for each 2 × 2 table that sets these counts against the rest of their samples."""
    share = n_new / (n_old + n_new)
    rest_old, rest_new = np.maximum(n_old - old, 0), np.maximum(n_new - new, 0)
    return deviance(old, new, share) + deviance(rest_old, rest_new, share)


def homogeneity_p_value(old: Array, new: Array) -> float:
    """The G-test that two samples have the same shares in every cell.

    Sparse cells are far from χ², so G is referred to a scaled χ² with the mean and the variance
    that binomial counts give it (Satterthwaite), less one degree of freedom for the fixed total.
    """
    from scipy.special import chdtrc

    total = old + new
    # A cell of one row says nothing of whether rows of one sample keep together.
    old, new, total = old[total > 1], new[total > 1], total[total > 1]
    if not (old.any() and new.any()):
        return 1.0
    share = float(new.sum() / total.sum())
    sizes, cells = np.unique(total, return_counts=True)
    means, variances = _deviance_moments(sizes, min(share, 1 - share))
    mean, variance = float(cells @ means) - 1, float(cells @ variances) - 2
    if len(total) < 2 or mean <= 0:
        return 1.0
    scale = variance / (2 * mean) if variance >= 2 else 1  # A few tiny cells fit no χ².
    return float(chdtrc(mean / scale, max(deviance(old, new, share).sum(), 0) / scale))


def _deviance_moments(sizes: Ints, share: float) -> tuple[Floats, Floats]:
    """The mean and the variance of the deviance of a Binomial(size, share) count."""
    from scipy.special import gammaln

    means, variances = np.ones(len(sizes)), np.full(len(sizes), 2.0)
    small = sizes * share < LARGE_EXPECTED_COUNT
    n, k = sizes[small, None], np.arange(3 * LARGE_EXPECTED_COUNT)
    rest = np.maximum(n - k, 0)
    log_choose = gammaln(n + 1) - gammaln(k + 1) - gammaln(rest + 1)
    log_chances = log_choose + k * np.log(share) + rest * np.log1p(-share)
    chances = np.exp(np.where(k <= n, log_chances, -np.inf))
    deviances = deviance(rest, k, share)
    means[small] = np.sum(chances * deviances, axis=1)
    variances[small] = np.sum(chances * deviances**2, axis=1) - means[small] ** 2
    return means, variances


def simes(p_values: Floats, weights: Floats) -> float:
    """One p-value for several tests, whose weights add up to at most 1.

    It is min p₍ₖ₎ / (w₍₁₎ + … + w₍ₖ₎), the weighted form of Simes's test (Benjamini and Hochberg
    1997). Unlike Bonferroni's bound, it charges nothing for tests that repeat one another.
    """
    order = np.argsort(p_values)
    return float(np.min(p_values[order] / np.cumsum(weights[order]), initial=1))


def holm(p_values: Floats) -> Floats:
    """Adjusted so that the chance of any false alarm is at most the threshold (Holm 1979)."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)
