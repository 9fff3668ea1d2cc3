"""Imagery from WMS, WMTS and XYZ services, whose tiles GDAL fetches."""
