"""What the user does to lines: tracing, junctions, reshaping and review."""
