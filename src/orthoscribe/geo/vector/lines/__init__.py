"""Writing lines: as a network with its nodes, and for OpenStreetMap's editors, Google Earth and CAD.

GDAL cannot write OSM XML, and does not always report a full disk. So each of those three formats has a small writer
here, which takes one line at a time.
"""
