"""Exact nearest neighbours, ties included."""
