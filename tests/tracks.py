"""Scenes with dotted blue tracks, which the shipped network does not take for roads, and so must be taught."""

import cv2
import numpy as np
import shapely
from scenery import UTM, on_map, write_image, write_lines

from orthoscribe.scenes import countryside, countryside_roads

SIZE = 448


def track_scene(folder, seed):
    """Write an image and a layer of its tracks. Return both paths, and the tracks as lines in pixels."""
    tracks = [shapely.LineString(road.axis) for road in countryside_roads(SIZE, seed)]
    rgb = np.ascontiguousarray(np.moveaxis(countryside(SIZE, seed, roads=[]).rgb, 0, -1))
    for track in tracks:
        for x, y in shapely.get_coordinates(track.interpolate(np.arange(0, track.length, 11))).astype(int).tolist():
            cv2.circle(rgb, (x, y), 3, (40, 70, 200), -1)
    folder.mkdir(exist_ok=True)
    write_lines(folder / "tracks.gpkg", [on_map(track.coords) for track in tracks], {}, UTM)
    return write_image(folder / "tracks.tif", np.moveaxis(rgb, -1, 0)), folder / "tracks.gpkg", tracks
