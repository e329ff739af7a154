"""From cells to coordinates, for classifiers and regressors alike: encodings, scales and bases."""
