"""A policy as it is saved and run, what it sees of a scene, and whether that is like the taught ones."""
