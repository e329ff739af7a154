"""Random combinations of all the density options, each against the plain formula."""

import itertools
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, stats

import densify
from densify._options.catalogue.general import KERNEL_NAMES
from tests.reference import PROFILES, ball_volume, mass, parzen_cdf

ROWS, PERIOD, BOUNDS = 16, 6.0, {"low": (0.5, np.inf), "both": (0.5, 7.0)}
TURNS = np.arange(-9, 10)


@dataclass
class Case:
    """Each column is plain, log or period, and is open or has one of BOUNDS."""

    table: pd.DataFrame
    kinds: list
    bounds: list
    h: np.ndarray
    kernel: str
    on: dict

    @classmethod
    def drawn(cls, rng):
        d = rng.integers(1, 3)
        switches = ["weights", "counts", "by", "adaptive", "full", "point", "gaps", "lowest"]
        on = {name: rng.random() < 0.4 for name in switches}
        on["point"] &= d == 1
        on["full"] &= d == 2
        kinds = list(rng.choice(["plain", "log"] if on["full"] else ["plain", "log", "period"], d))
        bounds = [None if kind == "period" else rng.choice([None, *BOUNDS]) for kind in kinds]
        table = pd.DataFrame(rng.uniform(0.6, 6.9, (ROWS, d)), columns=["a", "b"][:d])
        table["w"] = np.where(np.arange(ROWS) == 5, 0, rng.uniform(0.2, 3, ROWS))
        table["n"] = np.where(np.arange(ROWS) == 6, 0, rng.integers(1, 4, ROWS))
        table["g"] = ["p", "q"] * (ROWS // 2)
        if on["point"]:
            table.loc[:2, "a"] = 0
        if on["gaps"]:
            table.loc[7, "a"] = np.nan
        h = rng.uniform(0.6, 1, d) * np.where(np.array(kinds) == "log", 0.4, 1)
        kernel = rng.choice(KERNEL_NAMES)
        return cls(table, kinds, bounds, h * (3 if kernel == "hypercube" else 1), kernel, on)

    @property
    def names(self):
        return ["a", "b"][: len(self.kinds)]

    def flags(self):
        words = ["-c", ",".join(self.names), "-b", ",".join(map(str, self.h))]
        words += ["--kernel", self.kernel]
        of_kind = {
            kind: [name for name, own in zip(self.names, self.kinds, strict=True) if own == kind]
            for kind in ("log", "period")
        }
        if of_kind["log"]:
            words += ["--log", ",".join(of_kind["log"])]
        if of_kind["period"]:
            words += ["--period", ",".join(f"{name}={PERIOD}" for name in of_kind["period"])]
        if any(self.bounds):
            ends = {None: ":", "low": "0.5:", "both": "0.5:7"}
            words += ["--bounds", ",".join(ends[own] for own in self.bounds)]
        typed = {
            "weights": "--weights w",
            "counts": "--counts n",
            "by": "--by g",
            "adaptive": "--adaptive",
            "full": "--covariance full",
            "point": "--point-mass 0",
        }
        return " ".join(words + [flag for name, flag in typed.items() if self.on[name]])

    def expanded(self, group):
        """The group's rows, each written out as often as it counts, under its old index."""
        rows = self.table.dropna()
        if self.on["by"]:
            rows = rows[rows.g == group]
        if self.on["counts"]:
            rows = rows.loc[rows.index.repeat(rows.n)]
        return rows[rows.w > 0] if self.on["weights"] else rows.assign(w=1.0)

    def forward(self, x):
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(np.array(self.kinds) == "log", np.log(x), x)

    def walls(self):
        ends = np.array([BOUNDS.get(own, (-np.inf, np.inf)) for own in self.bounds]).T
        return np.where(np.isfinite(ends), self.forward(ends), ends)

    def images(self, z):
        places = []
        for value, kind, low, high in zip(z, self.kinds, *self.walls(), strict=True):
            if kind == "period":
                places.append(value + PERIOD * TURNS)
            elif np.isfinite(high):
                places.append(
                    np.add.outer([value, 2 * low - value], 2 * (high - low) * TURNS).ravel()
                )
            else:
                places.append([value, 2 * low - value] if np.isfinite(low) else [value])
        return np.array(list(itertools.product(*places)))


class PlainEstimate:
    def __init__(self, case, group):
        self.case, self.rows = case, case.expanded(group)
        self.smooth = self.rows[self.rows.a != 0]
        self.z = case.forward(self.smooth[case.names].to_numpy())
        self.w, self.d = self.smooth.w.to_numpy(), len(case.names)
        self.tilt, self.stretch = np.eye(self.d), np.ones(len(self.z))
        if case.on["full"]:
            covariance = np.cov(self.z.T, aweights=self.w)
            spreads = np.sqrt(np.diag(covariance))
            self.tilt = linalg.sqrtm(covariance / np.outer(spreads, spreads))
        if case.on["adaptive"]:
            log_pilot = np.log([self.windows(z) @ self.w for z in self.z])
            self.stretch = np.exp((np.average(log_pilot, weights=self.w) - log_pilot) / 2)

    def windows(self, z):
        case = self.case
        u = (case.images(z)[:, None] - self.z) / case.h @ linalg.inv(self.tilt)
        r = np.linalg.norm(u, np.inf if case.kernel == "hypercube" else 2, axis=2) / self.stretch
        volumes = mass(case.kernel, self.d) * case.h.prod() * linalg.det(self.tilt)
        return PROFILES[case.kernel](r).sum(axis=0) / volumes / self.stretch**self.d

    def density(self, x, left_out=None, on_grid=False):
        w, total, on_point = self.w.copy(), self.rows.w.sum(), np.sum(self.rows.a == 0)
        if left_out in self.rows.index:
            total -= self.rows.w.loc[[left_out]].iloc[0]
            on_point -= x[0] == 0
            w[np.flatnonzero(self.smooth.index == left_out)[:1]] = 0
        wraps = self.case.kinds[0] == "period"
        if on_point and (x[0] % PERIOD if wraps else x[0]) == 0 and not on_grid:
            return np.inf
        z, (low, high) = self.case.forward(x), self.case.walls()
        if not np.all(np.isfinite(z) & (z >= low) & (z <= high)):
            return 0.0
        return self.windows(z) @ w / total / x[np.array(self.case.kinds) == "log"].prod()

    def cdf(self, x):
        """The windows' mass on all the spans that fold onto the one below each x."""
        case, ((low,), (high,)) = self.case, self.case.walls()
        z = np.clip(np.nan_to_num(case.forward(x), nan=-np.inf, neginf=-np.inf), low, high)
        if case.kinds[0] == "period":
            x, starts, ends = x % PERIOD, 0 * z + PERIOD * TURNS, z % PERIOD + PERIOD * TURNS
        elif np.isfinite(low):
            shifts = 2 * (high - low) * TURNS if np.isfinite(high) else 0
            starts, ends = 2 * low - z + shifts, z + shifts
        else:
            starts, ends = np.full_like(z, -np.inf), z
        places = np.array([starts, ends])
        below = parzen_cdf(self.z, places.reshape(-1, 1), case.h, case.kernel, self.w, self.stretch)
        smooth = np.diff(below.reshape(places.shape), axis=0).sum(axis=(0, 2)) * self.w.sum()
        return (smooth + self.rows.w[self.rows.a == 0].sum() * (x[:, 0] >= 0)) / self.rows.w.sum()


@pytest.mark.parametrize("seed", range(80))
def test_any_parzen_options_give_the_plain_formula(seed, cli):
    rng = np.random.default_rng(seed)
    case, where = Case.drawn(rng), ["rows", "loo", "loo", "grid", "saved"][seed % 5]
    case.table.to_csv("t.csv", index=False)
    query = case.table.assign(**{name: rng.uniform(-1, 8, ROWS) for name in case.names})
    query.to_csv("q.csv", index=False)
    fit, one_column = f"parzen t.csv {case.flags()}", len(case.names) == 1
    if where == "saved":
        assert cli(f"{fit} --save m --report summary").status == 0
    command = {
        "rows": fit,
        "loo": f"{fit} --loo",
        "grid": f"{fit} --grid 0.3:5.7:4",
        "saved": "parzen --load m q.csv",
    }[where]
    got = cli(f"{command} --precision 17 {'--cdf' if one_column else ''}")
    x = np.column_stack([got.numbers(name) for name in case.names])
    groups = np.array(got.column("g") if case.on["by"] else ["p"] * len(x))
    density, cdf = np.full((2, len(x)), np.nan)
    for group in set(groups):
        plain, rows = (
            PlainEstimate(case, group),
            np.flatnonzero((groups == group) & ~np.isnan(x[:, 0])),
        )
        for row in rows:
            density[row] = plain.density(x[row], row if where == "loo" else None, where == "grid")
        if one_column:
            cdf[rows] = plain.cdf(x[rows])
    assert_allclose(got.numbers("density"), density, rtol=1e-7, atol=1e-13, err_msg=command)
    if one_column:
        assert_allclose(got.numbers("cdf"), cdf, atol=1e-9, err_msg=command)
    if case.on["lowest"]:
        lowest = cli(f"{command} --lowest 5").numbers("density")
        assert_allclose(lowest, np.sort(density)[:5], rtol=1e-7, atol=1e-13, err_msg=command)


def test_the_quick_paths_keep_the_tolerance_on_every_kind_of_column(rng):
    rows = 6000
    x = np.c_[rng.lognormal(size=rows), rng.vonmises(0, 2, rows)]
    counts, some = rng.integers(1, 4, rows), np.arange(0, rows, 200)
    period = 2 * np.pi
    model = densify.fit_parzen(x, bandwidth=0.3, log="x1", period={"x2": period}, counts=counts)
    expected = []
    for row in some:
        kept = counts - (np.arange(rows) == row)
        along = stats.norm.pdf(np.log(x[row, 0] / x[:, 0]), scale=0.3) / x[row, 0]
        around = stats.norm.pdf(x[row, 1] - x[:, 1] + period * np.c_[-1:2], scale=0.3).sum(axis=0)
        expected.append(np.average(along * around, weights=kept))
    assert_allclose(np.exp(model.leave_one_out()[some]), expected, rtol=1e-4)


@pytest.mark.parametrize("seed", range(16))
def test_any_neighbour_options_give_the_plain_formula(seed, cli):
    rng = np.random.default_rng(seed)
    d, counted, logged, standard = 1 + seed % 2, *(rng.random(3) < 0.5)
    leaving, names, k = seed % 4 < 2, ["a", "b"][:d], 5
    x, copies = rng.uniform(1, 9, (ROWS, d)), rng.integers(0, 4, ROWS)
    pd.DataFrame(x, columns=names).assign(n=copies).to_csv("t.csv", index=False)
    flags = {
        "--counts n": counted,
        "--log a": logged,
        "--scale standard": standard,
        "--loo": leaving,
    }
    chosen = " ".join(flag for flag, on in flags.items() if on)
    command = f"knn-density t.csv -c {','.join(names)} -k {k} {chosen}"
    z, copies = x.copy(), copies if counted else np.ones(ROWS, int)
    z[:, 0] = np.log(x[:, 0]) if logged else x[:, 0]
    scale = z.repeat(copies, axis=0).std(axis=0) if standard else np.ones(d)
    expected = []
    for row in range(ROWS):
        kept = np.maximum(copies - (leaving & (np.arange(ROWS) == row)), 0)
        radius = np.sort(np.linalg.norm((z - z[row]) / scale, axis=1).repeat(kept))[k - 1]
        volume = ball_volume(d) * radius**d * scale.prod() * (x[row, 0] if logged else 1)
        expected.append(k / kept.sum() / volume)
    assert_allclose(cli(command).numbers("density"), expected, rtol=1e-9)
    assert_allclose(
        cli(f"{command} --lowest 3").numbers("density"), sorted(expected)[:3], rtol=1e-9
    )
