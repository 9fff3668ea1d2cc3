"""Random points on a map: drawing them, reading their answers, and the accuracy statement."""
