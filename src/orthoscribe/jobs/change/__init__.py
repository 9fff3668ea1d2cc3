"""What was gained and lost between two years."""
