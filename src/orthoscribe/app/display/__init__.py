"""The pictures that the page shows: tiles, overviews and overlays."""
