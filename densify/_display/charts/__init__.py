"""What each command draws, as plain data. `terminal` and `figure` do the drawing."""
