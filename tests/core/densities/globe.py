"""Plain spherical trigonometry, for the tests of densities on the globe."""

import numpy as np

R = 6371.0088
PLACES = {"city": (2.35, 48.86), "date line": (180, -20), "north": (0, 90), "south": (40, -89.5)}


def kilometres(a, b):
    """The haversine formula."""
    (lon1, lat1), (lon2, lat2) = (np.moveaxis(np.radians(p), -1, 0) for p in (a, b))
    across = np.cos(lat1) * np.cos(lat2) * np.sin((lon2 - lon1) / 2) ** 2
    return 2 * R * np.arcsin(np.sqrt(np.minimum(np.sin((lat2 - lat1) / 2) ** 2 + across, 1)))


def placed(centre, offsets):
    """Offsets east and north in km, laid along great circles from the centre."""
    lon, lat = np.radians(centre)
    angle, bearing = np.hypot(*offsets.T) / R, np.arctan2(*offsets.T)
    up = np.sin(lat) * np.cos(angle) + np.cos(lat) * np.sin(angle) * np.cos(bearing)
    out = np.cos(lat) * np.cos(angle) - np.sin(lat) * np.sin(angle) * np.cos(bearing)
    turn = np.degrees(lon + np.arctan2(np.sin(bearing) * np.sin(angle), out))
    return np.column_stack([(turn + 180) % 360 - 180, np.degrees(np.arcsin(up))])


def kernels(queries, rows, h):
    """The von Mises-Fisher density of each row at each query."""
    kappa = (R / h) ** 2
    angles = kilometres(np.asarray(queries, float)[:, None], rows) / R
    scale = kappa / (2 * np.pi * R**2 * (1 - np.exp(-2 * kappa)))
    return scale * np.exp(-2 * kappa * np.sin(angles / 2) ** 2)


def as_csv(rows, header="lon,lat"):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n"
