"""Judging results: scores, samples, accuracy statements and cover by zone."""
