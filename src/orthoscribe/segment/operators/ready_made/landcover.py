"""Land cover from the cover network, with no teaching."""

import numpy as np

from orthoscribe.pretrained.cover import BUILDING, CLASSES, TREE
from orthoscribe.segment import filters
from orthoscribe.segment.operators.pretrained import Views, likelihoods, metres_in
from orthoscribe.segment.operators.ready_made.buildings import find_buildings
from orthoscribe.segment.operators.ready_made.trees import find_trees
from orthoscribe.segment.tokens import Token, grain_of

_WEIGHTS = (1, 1, 0.6, 1, 0.8, 1.2)  # the network sees too much low vegetation and paving, and too little water
_EDGE_REACH = 2.0  # metres
_ROOFS_SAY, _CROWNS_SAY = 0.6, 0.5  # of the results of `buildings` and `trees`, against the network's own
_FINE, _COARSE = 0.2, 0.3  # metres of the scene's pixels. In coarse imagery, a wood's own shade would count as ground


def find_landcover(token: Token, views: Views) -> np.ndarray:
    """Return the probability of each of six classes and then the depth, as (7, rows, cols) at the scene's grain.

    Borders are moved onto the picture's edges. A roof stands against the best of all the other classes, and a tree
    against the best kind of ground.
    """
    scene = token.scene
    step, metres = grain_of(scene.step), metres_in(scene)
    guide, reach = scene.lightness(step), round(_EDGE_REACH / (metres * step))
    seen = zip(likelihoods(scene, views, step, slice(CLASSES)), _WEIGHTS, strict=True)
    found = np.stack([weight * np.clip(filters.guided(each, guide, reach, 1e-3), 1e-4, 1) for each, weight in seen])
    (roofs, roof_depth), (crowns, crown_depth) = find_buildings(token, views), find_trees(token, views)
    ground = found[TREE + 1 :]
    best_ground = ground.max(axis=0)
    fineness = float(np.clip((_COARSE - metres) / (_COARSE - _FINE), 0, 1))
    tree = filters.mixture(found[TREE] / (found[TREE] + best_ground), crowns, _CROWNS_SAY * fineness)
    roof = found[BUILDING] / (found[BUILDING] + np.maximum(found[TREE], best_ground))
    roof = filters.mixture(roof, roofs, _ROOFS_SAY)
    unroofed = (1 - roof) / np.maximum(tree, 1 - tree)
    scores = np.stack([roof, unroofed * tree, *(unroofed * (1 - tree) / best_ground * ground)])
    return np.stack([*(scores / scores.sum(axis=0)), np.where(roof > 0.5, roof_depth, crown_depth)])
