"""Bandwidth selection. Every selector gives the Gaussian kernel's h, one for each column."""
