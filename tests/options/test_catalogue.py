"""Each setting takes the ends of its range, and nothing just beyond them."""

import pytest

from densify._errors import OptionError
from densify._options.catalogue import (
    classifiers,
    densities,
    drift,
    evaluation,
    general,
    outliers,
    rows,
)


def by_name(settings):
    return {own.name: own for own in settings}


MODEL, DECISION = by_name(classifiers.MODEL_SETTINGS), by_name(classifiers.DECISION_SETTINGS)
PARZEN, KNN = by_name(densities.PARZEN_SETTINGS), by_name(densities.KNN_SETTINGS)
SHARES = [densities.BAND, drift.RATE, outliers.RATE, evaluation.INTERVAL]
COUNTS = [KNN["k"], MODEL["rbf"], densities.LOWEST, rows.ROWS, rows.NEIGHBOURS]


@pytest.mark.parametrize(
    ("setting", "taken", "refused"),
    [
        *((own, {"0.001": 0.001, "0.999": 0.999}, [0, 1]) for own in SHARES),
        *((own, {"1": 1}, [0, 1.5, "auto"]) for own in COUNTS),
        *((own["alpha"], {"0.1": 0.1, "9": 9}, [0]) for own in (MODEL, PARZEN, KNN)),
        *(
            (own, {"0.9,0.1": (0.9, 0.1)}, ["0.5,1", 0])
            for own in (densities.LEVELS, evaluation.QUANTILE_LEVELS)
        ),
        (MODEL["k"], {"1": 1, "auto": "auto"}, [0, 1.5]),
        (MODEL["bandwidth"], {"0.1": 0.1, "auto": "auto"}, [0, "scott", "1,2"]),
        (MODEL["l2"], {"0": 0, "9": 9, "auto": "auto"}, [-1]),
        (MODEL["degree"], {"1": 1, "30": 30}, [0, 31]),
        (MODEL["shrinkage"], {"0": 0, "1": 1, "auto": "auto"}, [-0.1, 1.1]),
        (MODEL["ddof"], {"0": 0, "1": 1}, [-1, 0.5, 2]),
        (MODEL["laplace"], {"0": 0, "2.5": 2.5}, [-1]),
        (DECISION["priors"], {"equal": "equal", "a=0,b=1": {"a": 0, "b": 1}}, ["a=2"]),
        (DECISION["costs"], {"a=2": {"a": 2}}, ["a=0", "equal"]),
        (DECISION["threshold"], {"0": 0, "1": 1}, [-0.1, 1.1]),
        *((own, {1.0: "1"}, []) for own in (DECISION["positive"], evaluation.TOWARD)),
        (PARZEN["bandwidth"], {"0.3,5": (0.3, 5), "SJ": "sj"}, [0, "1,0", "sj,1"]),
        (PARZEN["bounds"], {"08:00:09:00": (("08:00", "09:00"),)}, ["1:0"]),
        (densities.POINT_MASS, {"-1": -1, "08:00": "08:00"}, ["none"]),
        (densities.AT, {"-1,08:00": (-1, "08:00")}, ["1,"]),
        (densities.GRID, {"2,08:00:09:00:3": ((None, None, 2), ("08:00", "09:00", 3))}, [1]),
        (evaluation.ABOVE, {"-1": -1}, ["inf"]),
        (evaluation.FOLDS, {"2": 2, "loo": "loo"}, [1]),
        (evaluation.REPEATS, {"1": 1, "1000": 1000}, [0, 1001]),
        (general.TOLERANCE, {"0": 0, "0.9": 0.9}, [-0.1, 1]),
        (general.SEED, {"0": 0}, [-1, 0.5]),
        (general.JOBS, {"1": 1, "1024": 1024}, [0, 1025]),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_the_range_of_a_setting(setting, taken, refused):
    assert {given: setting.value(given) for given in taken} == taken
    for given in refused:
        with pytest.raises(OptionError, match=f"^{setting.name}= must be"):
            setting.value(given)
