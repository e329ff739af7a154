"""Standard errors of logistic coefficients: Wald's, or the sandwich under weights or groups."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from densify._core.arrays import Bools, Floats, Ints, redundant_columns, softmax
from densify._core.classifiers.design import Design
from densify._core.features.levels import Category
from densify._core.sample import Sample

# Per row: enough to give a maximum, and too little to move a term that the rows settle.
FAINT_PENALTY, FAINTER_PENALTY = 1e-7, 1e-9
FAINT_PRECISION = 1e-4
# From one penalty to the other, the variance of a term that they do not settle grows near 100-fold.
UNSETTLED_GROWTH = 3


def standard_errors(
    sample: Sample, scores: Floats, to_terms: Floats, reference: int
) -> tuple[Floats, Bools]:
    """For each class but the reference, each term's error; and which terms are collinear.

    The sample's rows hold the features, and `to_terms` turns weights on (1, features) into terms.
    """
    p = softmax(scores)
    unsure = np.count_nonzero(p, axis=1) > 1  # The other rows add nothing, and may be far off.
    design = Design(sample.subset(unsure))
    variances = _Variances(design, p[unsure], to_terms, reference, l2=0.0).reported()
    collinear = np.r_[False, redundant_columns(design.axes)]
    return np.sqrt(np.where(collinear, np.nan, variances)), collinear


def limiting_errors(
    sample: Sample, coded: Sequence[Category], to_terms: Floats, reference: int
) -> tuple[Floats, Bools]:
    """The errors as a penalty fades to nothing; and which terms the rows do not settle.

    Separated rows are then fitted perfectly, and tell nothing about the other terms.
    """
    design, weights = Design(sample, coded), None
    wald = []
    for penalty in (FAINT_PENALTY, FAINTER_PENALTY):
        l2 = penalty * sample.size
        weights = design.problem(l2).solve(weights, FAINT_PRECISION)
        variances = _Variances(design, softmax(design.x.scores(weights)), to_terms, reference, l2)
        wald.append(variances.wald())
    unsettled = wald[1] >= UNSETTLED_GROWTH * wald[0]
    errors = np.sqrt(np.where(unsettled, np.nan, variances.reported()))
    return errors, np.asarray(unsettled.any(axis=0))


class _Variances:
    """The variance of each term, one row per class but the reference, from the information H."""

    def __init__(
        self, design: Design, p: Floats, to_terms: Floats, reference: int, l2: float
    ) -> None:
        self._design, self._p = design, p
        self._others = others = np.delete(np.arange(p.shape[1]), reference)
        information = _blocks(design, others, partial(_covariances, p, design.sample.mass))
        information[np.diag_indices_from(information)] += np.tile(design.penalty(l2), len(others))
        self._terms = np.kron(np.eye(len(others)), _term_weights(design, to_terms))
        self._solved = np.linalg.solve(information, self._terms.T).T

    def wald(self) -> Floats:
        """tᵀ H⁻¹ t"""
        return self._by_class(np.vecdot(self._solved, self._terms))

    def reported(self) -> Floats:
        """Under weights or groups, the sandwich tᵀ H⁻¹ S H⁻¹ t."""
        scatter = _score_scatter(self._design, self._p, self._others)
        if scatter is None:
            return self.wald()
        return self._by_class(np.vecdot(self._solved @ scatter, self._solved))

    def _by_class(self, variances: Floats) -> Floats:
        return np.maximum(variances, 0).reshape(len(self._others), -1)


def _term_weights(design: Design, to_terms: Floats) -> Floats:
    """Each term's coefficient, as a combination of the weights on the design's columns."""
    dense, levels = to_terms @ design.basis, len(design.level_scales)
    weights = np.zeros((len(dense) + levels, design.x.width))
    weights[: len(dense), : dense.shape[1]] = dense
    np.fill_diagonal(weights[len(dense) :, dense.shape[1] :], design.level_scales)
    return weights


def _covariances(p: Floats, mass: Floats, a: int, b: int) -> Floats:
    """mass × (diag p − ppᵀ)_ab. 1 − p_a would cancel, so it is the sum of the others."""
    if a == b:
        return np.asarray(mass * p[:, a] * np.delete(p, a, axis=1).sum(axis=1))
    return np.asarray(-mass * p[:, a] * p[:, b])


def _score_scatter(design: Design, p: Floats, others: Ints) -> Floats | None:
    """The filling of the sandwich: Σ ssᵀ over the gradients s of the groups, or else of the rows.

    It is None for rows of equal weight that stand alone.
    """
    sample = design.sample
    residuals = np.eye(p.shape[1])[sample.labels] - p
    if sample.scheme.groups is not None and not sample.scheme.found_copies:
        return _group_scatter(design, residuals[:, others] * sample.mass[:, None])
    if sample.weights.relative is None:
        return None
    squared_weights = sample.mass**2 / sample.weights.observations
    return _blocks(design, others, lambda a, b: squared_weights * residuals[:, a] * residuals[:, b])


def _group_scatter(design: Design, residuals: Floats) -> Floats:
    from scipy.sparse import csr_array

    x, group = design.x, design.sample.scheme.units()
    assert group is not None
    gradients = []
    for own in residuals.T:
        by_group = csr_array((own, (group, np.arange(len(own)))))
        gradients.append(by_group @ x.dense)
        if x.sparse is not None:
            gradients.append((by_group @ x.sparse).toarray())
    stacked = np.hstack(gradients)
    groups = len(stacked)
    return np.asarray(stacked.T @ stacked * (groups / (groups - 1) if groups > 1 else np.nan))


def _blocks(design: Design, classes: Ints, weights: Callable[[int, int], Floats]) -> Floats:
    """The symmetric matrix whose block (a, b) is Σᵢ weights(a, b)ᵢ xᵢxᵢᵀ."""
    count, width = len(classes), design.x.width
    blocks = np.empty((count, width, count, width))
    for row, column in zip(*np.triu_indices(count), strict=True):
        block = design.x.gram(weights(classes[row], classes[column]))
        blocks[row, :, column] = blocks[column, :, row] = block
    return blocks.reshape(count * width, -1)
