"""The experiments of the paper on interactive tracking."""
