"""Every workload, by subject."""

from benchmarks.workloads import classifiers, commands, densities, machine, outliers, races, tables

TABLE = [
    *races.TABLE,
    *tables.TABLE,
    *densities.TABLE,
    *outliers.TABLE,
    *classifiers.TABLE,
    *machine.TABLE,
    *commands.TABLE,
]
