"""How good the bandwidth rules are. Usage: python -m benchmarks.bandwidths [MORE.csv ...]"""

import sys
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import densify
from benchmarks.measuring import print_heading, print_row
from densify._synthetic.mixtures import MARRON_WAND
from densify._synthetic.simulation import mixture_density, simulate

SAMPLE_DATA = sorted((Path(__file__).parent.parent / "sample_data").glob("*.csv"))
RULES = {
    **{rule: {"bandwidth": rule} for rule in ("scott", "silverman", "sj", "lscv", "mlcv", "auto")},
    "auto, --adaptive": {"adaptive": True},
}
SAMPLES = 10
GRID = np.linspace(-6, 6, 4801)


def least_error(x: np.ndarray, truth: np.ndarray) -> float:
    """The integrated squared error of the best fixed Gaussian bandwidth, by Parseval's theorem."""
    size, step = 1 << 14, GRID[1] - GRID[0]
    cell, upper = np.divmod((x - GRID[0]) / step, 1)
    bins = np.bincount(cell.astype(int), 1 - upper, size) + np.bincount(
        cell.astype(int) + 1, upper, size
    )
    sample, target = np.fft.rfft(bins / len(x) / step), np.fft.rfft(truth, size)
    frequency = 2 * np.pi * np.fft.rfftfreq(size, step)
    widths = np.geomspace(0.005, 1.5, 300)
    errors = (sample * np.exp(-((frequency * h) ** 2) / 2) - target for h in widths)
    return min(2 * np.vdot(error, error).real for error in errors) * step / size


def heaped(x: np.ndarray) -> np.ndarray:
    """Rounded to 0.01, but two values in five to 0.2."""
    return np.where(np.arange(len(x)) % 5 < 2, np.round(x * 5) / 5, x.round(2))


# For each row of the table: how many values are drawn, and how they are then recorded.
RECORDINGS: dict[str, tuple[int, Callable[[np.ndarray], np.ndarray]]] = {
    "n = 200": (200, np.asarray),
    "n = 2,000": (2000, np.asarray),
    "n = 2,000, rounded": (2000, partial(np.round, decimals=2)),
    "n = 2,000, heaped": (2000, heaped),
}


def error_ratios(name: str, n: int, recorded: Callable[[np.ndarray], np.ndarray]) -> list[float]:
    """For each rule, its error over the least possible, averaged over samples of one density."""
    truth, ratios = mixture_density(name, GRID), []
    for seed in range(SAMPLES):
        x = recorded(simulate(name, n, 1, False, seed)["x1"])
        estimates = (densify.fit_parzen(x, **options).density(GRID) for options in RULES.values())
        errors = [np.trapezoid((estimate - truth) ** 2, GRID) for estimate in estimates]
        ratios.append(np.array(errors) / least_error(x, truth))
    return list(np.mean(ratios, axis=0))


def held_out_gain(path: Path) -> tuple[int, float, float]:
    """The mean log likelihood of auto less that of scott, over 10 folds, and its standard error."""
    x = pd.read_csv(path).select_dtypes("number").drop(columns="cultivar", errors="ignore").dropna()
    fold, gains = np.random.default_rng(0).permutation(len(x)) % 10, []
    for held in (fold == number for number in range(10)):
        auto, scott = (densify.fit_parzen(x[~held], bandwidth=rule) for rule in ("auto", "scott"))
        gains += list(auto.log_density(x[held]) - scott.log_density(x[held]))
    return x.shape[1], float(np.mean(gains)), float(np.std(gains) / np.sqrt(len(gains)))


def main(more: list[str]) -> None:
    warnings.simplefilter("ignore", densify.DensifyWarning)
    print_heading("Error over the best fixed h's", *RULES)
    for title, (n, recorded) in RECORDINGS.items():
        ratios = [error_ratios(name, n, recorded) for name in MARRON_WAND]
        scores = np.exp(np.mean(np.log(ratios), axis=0))
        print_row(title, *(f"{score:.2f}" for score in scores))
    print_heading("Data", "Columns", "Held-out log likelihood, auto − scott", "Standard error")
    for path in [*SAMPLE_DATA, *map(Path, more)]:
        d, gain, error = held_out_gain(path)
        print_row(path.stem, d, f"{gain:+.3f}", f"{error:.3f}")


if __name__ == "__main__":
    main(sys.argv[1:])
