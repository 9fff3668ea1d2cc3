"""Tracing and outlining for another program, such as QGIS, that keeps the shapes. Nothing is saved here."""
