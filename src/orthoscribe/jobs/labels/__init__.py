"""Finding labels in the files that users have, and laying them over an image."""
