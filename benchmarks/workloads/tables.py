"""Whole commands on wide tables, on embeddings, and densities of the mixed table."""

from functools import partial
from typing import Any

import numpy as np

from benchmarks.workloads.base import (
    Row,
    Workload,
    command,
    density_error,
    normal,
    read_csv,
    scaled,
    script,
)
from benchmarks.workloads.flights import write_flights

WIDE_ROWS, FACTORS, PLANTED = 1_000, 5, 3
EMBEDDINGS, QUERIES, DIMENSIONS = 100_000, 1_000, 384

COSINE_SCRIPT = """
import numpy as np, pandas as pd
from sklearn.neighbors import NearestNeighbors
x, queries = (np.stack(pd.read_parquet(f"{name}.parquet").embedding) for name in ("in", "query"))
distances, rows = NearestNeighbors(metric="cosine", n_jobs=2).fit(x).kneighbors(queries)
pd.DataFrame({"neighbour": rows.ravel(), "distance": distances.ravel()}).to_csv("peer.csv")
"""

GROUPS_SCRIPT = """
import pandas as pd
from KDEpy import FFTKDE
curves = {}
for carrier, fares in pd.read_csv("in.csv").groupby("carrier").fare:
    grid, density = FFTKDE(bw=10).fit(fares.to_numpy()).evaluate(512)
    curves[carrier] = pd.DataFrame({"fare": grid, "density": density})
pd.concat(curves).to_csv("peer.csv")
"""

KNN_DENSITY_SCRIPT = """
import numpy as np, pandas as pd
from sklearn.neighbors import NearestNeighbors
table, query = pd.read_csv("in.csv"), pd.read_csv("query.csv")
x, q = table[["fare", "minutes"]], query[["fare", "minutes"]]
radii = NearestNeighbors(n_neighbors=25, n_jobs=2).fit(x).kneighbors(q)[0][:, -1]
query.assign(density=25 / (len(x) * np.pi * radii**2)).to_csv("peer.csv", index=False)
"""


def write_wide(path: str, columns: int, missing: float = 0) -> None:
    """Columns that share a few factors. Each of the first rows has a wild value."""
    import pandas as pd

    columns = max(scaled(columns), PLANTED)
    x = normal(WIDE_ROWS, FACTORS) @ normal(FACTORS, columns, 1) + normal(WIDE_ROWS, columns, 2)
    x[np.random.default_rng(3).random(x.shape) < missing] = np.nan
    np.fill_diagonal(x[:PLANTED], 100)
    pd.DataFrame(x.round(4)).add_prefix("x").to_csv(path, index=False)


def wide_outliers(columns: int, peer_columns: int, missing: float = 0) -> Workload:
    """The error is the share of the planted rows that are not flagged."""
    write_wide("in.csv", columns, missing)
    write_wide("plain.csv", peer_columns)
    return Workload(
        command("outliers in.csv"),
        command("outliers plain.csv", "peer.csv"),
        lambda *_: 1 - read_csv("ours.csv").flagged[:PLANTED].mean(),
        0,
    )


def write_embeddings(path: str, rows: int, seed: int) -> None:
    """A list column of single-precision vectors, around a hundred topics."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    rng = np.random.default_rng(seed)
    x = rng.standard_normal((rows, DIMENSIONS), np.float32)
    x += normal(100, DIMENSIONS, 2).astype(np.float32)[rng.integers(100, size=rows)]
    vectors = pa.FixedSizeListArray.from_arrays(x.ravel(), DIMENSIONS)
    pq.write_table(pa.table({"embedding": vectors}), path)


def embeddings() -> Workload:
    """The error is the largest difference from the peer's distances, which are single-precision."""
    write_embeddings("in.parquet", scaled(EMBEDDINGS), seed=0)
    write_embeddings("query.parquet", QUERIES, seed=1)
    return Workload(
        command("neighbours in.parquet -c embedding --distance cosine --query query.parquet"),
        script(COSINE_SCRIPT),
        lambda *_: (read_csv("ours.csv").distance - read_csv("peer.csv").distance).abs().max(),
        1e-5,
    )


def density_by_group() -> Workload:
    table = write_flights("in.csv")

    def error(*_: Any) -> float:
        x, ours = (rows[rows.carrier == "C00"] for rows in (table, read_csv("ours.csv")))
        fares, grid = x[["fare"]].to_numpy(), ours[["fare"]].to_numpy()
        return density_error(fares, grid, 10, ours.log_density.to_numpy())

    ours = command("parzen in.csv -c fare --by carrier -b 10 --grid 512")
    return Workload(ours, script(GROUPS_SCRIPT), error, 1e-4)


def knn_density() -> Workload:
    write_flights("in.csv")
    write_flights("query.csv", seed=1)
    return Workload(
        command("knn-density in.csv -c fare,minutes -k 25 --scale none --query query.csv"),
        script(KNN_DENSITY_SCRIPT),
        lambda *_: (read_csv("ours.csv").density / read_csv("peer.csv").density - 1).abs().max(),
        1e-9,
    )


TABLE: list[Row] = [
    ("Mixed: parzen --by, 100,000 flights", "KDEpy script", None, density_by_group),
    ("Mixed: knn-density, 100,000 flights", "scikit-learn script", None, knn_density),
    (
        "Wide: outliers, 1,000 × 500",
        "itself, on 50 columns",
        1 / 12,
        partial(wide_outliers, 500, 50),
    ),
    (
        "Wide: outliers, 1,000 × 1,000",
        "itself, on 50 columns",
        None,
        partial(wide_outliers, 1_000, 50),
    ),
    (
        "Wide: outliers, 1,000 × 200, 30% missing",
        "itself, with none missing",
        None,
        partial(wide_outliers, 200, 200, missing=0.3),
    ),
    ("Wide: neighbours, 100,000 × 384, 1,000 queries", "scikit-learn script", 1, embeddings),
]
