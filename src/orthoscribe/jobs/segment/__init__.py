"""Models and their files, and segmenting images with them."""
