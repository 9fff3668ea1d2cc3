"""A user's own layer of lines, read and written again with all that was not changed."""
