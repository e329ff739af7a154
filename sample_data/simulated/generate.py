"""Writes the simulated samples beside this file. ../README.md says what is true of each."""

from pathlib import Path

import numpy as np
import pandas as pd

KM_PER_DEGREE = 111.195


def houses(rng: np.random.Generator, n: int = 400) -> pd.DataFrame:
    """Log-normal prices, which vary more for older houses."""
    district = rng.choice(["centre", "harbour", "suburb"], n, p=[0.3, 0.2, 0.5])
    premium = pd.Series(district).map({"centre": 0.3, "harbour": 0.45, "suburb": 0.0})
    area = np.round(rng.lognormal(4.7, 0.35, n))
    age = rng.integers(0, 100, n)
    garage = rng.random(n) < 0.5
    log_price = 8.6 + 0.85 * np.log(area) + premium + 0.3 * np.exp(-age / 20) + 0.08 * garage
    log_price += rng.normal(0, 0.05 + 0.0012 * age)
    return pd.DataFrame(
        {
            "district": district,
            "area_m2": area.astype(int),
            "bedrooms": np.clip(np.round(area / 38 + rng.normal(0, 0.6, n)), 1, 7).astype(int),
            "age": age,
            "garage": np.where(garage, "yes", "no"),
            "price": np.round(np.exp(log_price), -3).astype(int),
        }
    )


def listings() -> pd.DataFrame:
    """Three houses with no price yet."""
    rows = [
        ("suburb", 85, 2, 60, "no"),
        ("centre", 120, 3, 5, "yes"),
        ("harbour", 160, 4, 80, "no"),
    ]
    return pd.DataFrame(rows, columns=["district", "area_m2", "bedrooms", "age", "garage"])


def visits(rng: np.random.Generator, patients: int = 120, each: int = 4) -> pd.DataFrame:
    """Only glucose depends on the status. A patient's visits are nearly alike."""
    ill = rng.random(patients) < 0.4
    scores = rng.normal(size=(patients, 5))
    scores[:, 0] += 2 * ill
    scores = np.repeat(scores, each, axis=0) + rng.normal(0, 0.08, (patients * each, 5))
    values = np.round([95, 125, 72, 75, 170] + scores * [12, 14, 9, 11, 8], 1)
    table = pd.DataFrame(values, columns=["glucose", "pressure", "pulse", "weight", "height"])
    table.insert(0, "patient_id", np.repeat([f"P{i + 1:03}" for i in range(patients)], each))
    table["status"] = np.repeat(np.where(ill, "ill", "well"), each)
    return table


def positions(rng: np.random.Generator, each: int = 200) -> pd.DataFrame:
    """Independent positions around each animal's sites: (east, north, spread), in km."""
    sites = {
        "Aska": [(-6, 3, 1.6)],
        "Birk": [(0, -3, 1.2), (7, -4, 1.0)],
        "Ciro": [(1, 3, 2.2)],
    }
    lon, lat = 15.0, 62.0
    tables = []
    for animal, own in sites.items():
        chosen = np.array(own)[rng.integers(len(own), size=each)]
        east, north = rng.normal(chosen[:, :2], chosen[:, 2:]).T / KM_PER_DEGREE
        place = {"lon": lon + east / np.cos(np.radians(lat)), "lat": lat + north}
        tables.append(pd.DataFrame({"animal": animal, **place}).round(5))
    return pd.concat(tables)


def orders(rng: np.random.Generator, first_id: int, n: int = 600) -> pd.DataFrame:
    """The amount and the weight both grow with the number of items."""
    items = 1 + rng.poisson(3, n)
    discounted = rng.random(n) < 0.3
    return pd.DataFrame(
        {
            "order_id": first_id + np.arange(n),
            "channel": rng.choice(["web", "shop", "phone"], n, p=[0.6, 0.3, 0.1]),
            "items": items,
            "amount": np.round(items * rng.lognormal(3, 0.3, n), 2),
            "weight_kg": np.round(items * rng.lognormal(-0.7, 0.15, n), 2),
            "discount": np.round(discounted * rng.gamma(4, 1.5, n), 2),
        }
    )


def changed_orders(rng: np.random.Generator) -> pd.DataFrame:
    """Prices are up by a fifth, there is a new channel, and two rows are faulty."""
    table = orders(rng, first_id=1601)
    table["amount"] = np.round(table["amount"] * 1.2, 2)
    table.loc[rng.random(len(table)) < 0.01, "channel"] = "app"
    table.loc[40, "amount"] = np.round(table.loc[40, "amount"] * 100)  # in cents
    table.loc[300, ["items", "amount", "weight_kg"]] = 1, 22.5, 3.4  # too heavy for one item
    return table


def main() -> None:
    rngs = np.random.default_rng(0).spawn(5)
    tables = {
        "houses": houses(rngs[0]),
        "listings": listings(),
        "visits": visits(rngs[1]),
        "positions": positions(rngs[2]),
        "january": orders(rngs[3], first_id=1001),
        "february": changed_orders(rngs[4]),
    }
    for name, table in tables.items():
        table.to_csv(Path(__file__).with_name(f"{name}.csv"), index=False)


if __name__ == "__main__":
    main()
