"""From clicks and a box to an object's outline. All places are (x, y) in the pixels of the image's `Frame`."""
