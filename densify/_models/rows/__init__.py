"""Tables in, rows out: synthetic rows, rows with their missing values filled, and nearest rows."""
