"""The default method: a road prior and the online learner give evidence, and searches follow it.

Evidence lies on a grid of cells, each two pixels wide at the scale that suits the road, so a road is some 4 cells wide.
It has 1 + DIRECTIONS channels from 0 to 1: that a centreline passes, and that one passes in each direction.
Inside this package, points are in cells, with whole numbers at the cells' centres.
"""
