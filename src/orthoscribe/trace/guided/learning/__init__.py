"""What the default method learns from the lines that the user keeps, and what it does with that."""
