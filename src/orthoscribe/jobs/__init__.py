"""Files in, files out: the engines joined to images and map coordinates."""
