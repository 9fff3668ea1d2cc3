"""Tracing along the border between two kinds of ground. `editor.EdgeEditor` is the way in."""
