"""From tables to fitted models and back: columns, folds, metrics, comparison, simulation."""
