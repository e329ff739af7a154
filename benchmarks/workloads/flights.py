"""A generated table of flights, with the awkward features of real mixed tables."""

from typing import Any

import numpy as np

from benchmarks.workloads.base import scaled

ROWS = 100_000
ORIGINS, CARRIERS, DESTINATIONS = 3, 16, 100
CARRIERS_ON_A_ROUTE = 3


def zipf_shares(levels: int) -> np.ndarray:
    """Shares that fall with the rank, from a few common levels to a tail of rare ones."""
    weights = (np.arange(levels) + 1 + levels / 10) ** -1.5
    return weights / weights.sum()


def flights(rows: int, seed: int = 0) -> Any:
    """Ten columns. Every seed draws from one population.

    A route fixes the distance and its few carriers, and departures are heaped on round times. Fares
    are skewed. `minutes` is a numeric target with a long upper tail, and `label` a noisy class that
    is late for about a quarter of the rows. Only `day` is unrelated to the rest.
    """
    import pandas as pd

    network = np.random.default_rng(1_000)
    routes = ORIGINS, DESTINATIONS
    miles = network.lognormal(6.6, 0.7, DESTINATIONS) + network.uniform(0, 25, routes)
    served_by = network.choice(CARRIERS, (*routes, CARRIERS_ON_A_ROUTE), p=zipf_shares(CARRIERS))
    carrier_delay, destination_delay = (network.normal(0, 0.3, n) for n in (CARRIERS, DESTINATIONS))

    rng = np.random.default_rng(seed)
    origin, destination, choice = (
        rng.choice(n, rows, p=zipf_shares(n)) for n in (*routes, CARRIERS_ON_A_ROUTE)
    )
    carrier, distance = served_by[origin, destination, choice], miles[origin, destination].round()
    month, day = rng.integers(1, 13, rows), rng.integers(1, 31, rows)
    hour = (5 + 18 * rng.beta(1.3, 1.6, rows)).astype(int)
    minute = np.where(rng.random(rows) < 0.3, 0, 5 * rng.integers(12, size=rows))
    season = np.cos(np.pi * month / 3)  # highest in June and December
    congestion = (hour - 13) * (0.1 + 0.04 * season) + 0.4 * season
    lateness = congestion + carrier_delay[carrier] + destination_delay[destination]
    lateness += rng.logistic(size=rows)

    def levels(prefix: str, codes: np.ndarray, count: int) -> Any:
        return pd.Categorical.from_codes(codes, [f"{prefix}{code:02}" for code in range(count)])

    return pd.DataFrame(
        {
            "month": month,
            "day": day,
            "departure": 100 * hour + minute,
            "carrier": levels("C", carrier, CARRIERS),
            "origin": levels("O", origin, ORIGINS),
            "destination": levels("D", destination, DESTINATIONS),
            "distance": distance.astype(int),
            "fare": ((60 + distance / 8) * rng.lognormal(0.2 * season, 0.4)).round(2),
            "minutes": (20 + distance / 7.5 + 8 * np.logaddexp(0, 2 * lateness - 1)).astype(int),
            "label": pd.Categorical(np.where(lateness > 1.2, "late", "ontime")),
        }
    )


def write_flights(path: str, rows: int = ROWS, seed: int = 0, without: tuple[str, ...] = ()) -> Any:
    """Returns the table too."""
    table = flights(scaled(rows), seed).drop(columns=list(without))
    table.to_csv(path, index=False)
    return table


def shift_days(table: Any) -> Any:
    """A change in the one column that no other is related to."""
    return table.assign(day=table.day + 5)
