"""Teaching a road model from a layer of lines."""
