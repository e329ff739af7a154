"""Migrations of the records that describe the training table."""

from densify._io.model_files.migrations.steps import Migrations, adding

FROM_1: Migrations = {"schema": adding(units={})}
FROM_2: Migrations = {"schema": adding(styles={}, dates={}, lists={}, headed=True)}
