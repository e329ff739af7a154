"""Keeps the manual true. `make docs` rewrites what it shows, and tests/test_docs.py checks it."""
