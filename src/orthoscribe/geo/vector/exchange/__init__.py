"""Lines for programs that are no GIS: OpenStreetMap's editors, Google Earth and CAD.

GDAL cannot write OSM XML, holds a whole KML file in memory, and spoils a DXF layer's name that is not Latin. So each
format has a small writer here, which takes one line at a time.
"""
