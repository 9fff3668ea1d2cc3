"""The labelled cells that teaching works on: measuring the labels, cutting the cells, and altered copies of them."""
