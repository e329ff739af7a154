"""The distribution of one column given others: synthetic rows, and imputation of missing values."""
