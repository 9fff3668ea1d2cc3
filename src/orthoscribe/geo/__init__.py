"""All that touches GDAL or a coordinate system."""
