"""Imagery as the tracer and the models take it: north-up, in square pixels, with the right bands and tones."""
