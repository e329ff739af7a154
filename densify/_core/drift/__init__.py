"""Two-sample tests for whole tables: which columns changed, how, and by how much."""
