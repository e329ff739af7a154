"""Choosing h. Every rule gives the Gaussian kernel's h, one a column."""
