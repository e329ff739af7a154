"""Files: one reader, one writer, and the model format."""
