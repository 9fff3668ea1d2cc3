"""Folders of tiles: which files belong, where they overlap, and reading them as one image."""
