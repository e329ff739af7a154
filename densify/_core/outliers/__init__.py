"""Outlier detection: a kernel density estimate on mixed columns, with conformal p-values."""
