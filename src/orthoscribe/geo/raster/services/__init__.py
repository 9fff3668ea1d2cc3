"""Imagery from the web, which GDAL fetches: WMS, WMTS and XYZ services, and files."""
