"""Migrations of the records of kernel density estimates."""

from densify._io.model_files.migrations.steps import Migrations, adding

FROM_1: Migrations = {"parzen-density": adding(periods=None, copies=None)}

FROM_2: Migrations = {}
