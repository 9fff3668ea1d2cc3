"""Finding the roads of one block of an image, from its evidence to rough lines."""
