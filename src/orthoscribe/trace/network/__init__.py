"""Whole road networks from the default method's evidence.

Roads are Shapely lines that meet only at their ends. Their z holds the evidence at each vertex.
"""
