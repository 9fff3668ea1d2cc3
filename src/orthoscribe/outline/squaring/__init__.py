"""Footprints with straight walls and square corners. `footprints.square` is the way in."""
