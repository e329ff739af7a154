"""Migrations of the records of the kernel machine."""

import numpy as np

from densify._core.records import Fields
from densify._io.model_files.migrations.steps import Migrations


def _machine_apart_from_calibration(fields: Fields) -> Fields:
    """The regressions, which may now have any targets, became a record of their own."""
    from densify._core.kernel_machine.machine import KernelMachine

    calibration = fields["calibration"]
    machine = KernelMachine(
        encodings=fields["level_shares"],
        coordinates=fields["features"],
        rows=fields["rows"],
        members=fields["members"],
        means=calibration.shares,
        column_shares=fields["column_shares"],
    )
    return {"machine": machine, "calibration": calibration}


def _no_slope_for_rarity(fields: Fields) -> Fields:
    return fields | {"slopes": np.append(fields["slopes"], 0.0)}


FROM_2: Migrations = {
    "kernel-machine": _machine_apart_from_calibration,
    "machine-calibration": _no_slope_for_rarity,
}
