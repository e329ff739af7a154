"""Migrations of the records of the outlier monitor."""

from densify._io.model_files.migrations.steps import Migrations

FROM_2: Migrations = {}
