"""Generated scenes that look like aerial photos, with their truth: for the demo, tests and experiments."""

from orthoscribe.scenes.countryside import Road, Scene, countryside, countryside_roads

__all__ = ["Road", "Scene", "countryside", "countryside_roads"]
