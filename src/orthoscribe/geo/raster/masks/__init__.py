"""Masks as users have them, and what their values mean."""
