"""Outlining objects by clicks, and squaring footprints."""
