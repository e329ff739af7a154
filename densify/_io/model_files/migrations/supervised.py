"""Migrations of the records of fitted classifiers."""

from densify._io.model_files.migrations.steps import Migrations, adding

FROM_2: Migrations = {"classifier-model": adding(spellings=None)}
