"""One classifier a file. Each has `fit(sample, **settings)`, which returns a `Fit`."""
