import numpy as np
import pytest

from densify._evaluation.supervised_comparison import pick


@pytest.mark.parametrize(
    ("behind", "error", "expected"),
    [(0.019, 0.01, 2), (0.021, 0.01, 0), (0.0, 0.0, 2), (0.01, np.nan, 0)],
)
def test_the_machine_is_picked_within_two_standard_errors(behind, error, expected):
    names = ["lda", "knn", "kernel-machine"]
    assert pick(names, np.array([0, 0, behind]), np.array([0, 1, error])) == expected


def test_without_the_machine_the_best_score_is_picked():
    assert pick(["lda", "knn"], np.array([0, 0.001]), np.array([0, 0.1])) == 0
