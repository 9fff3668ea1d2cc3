"""The polygons of a project: those that a run found, and those that the user made or corrected."""
