"""The commands. They hold no maths, and import the heavy layers only once they run."""
