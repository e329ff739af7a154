"""Arrays in, arrays out: the estimators, on NumPy and SciPy alone."""
