"""A result set against a complete reference, by what is scored: masks, objects or lines."""
