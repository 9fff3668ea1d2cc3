"""Reading and writing rasters: pixels with their mask and their place."""
