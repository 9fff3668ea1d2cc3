"""Outlining by a click, on one tile of Swedish roofs and on a vast mosaic of it, beside Segment Anything 2.1.

The peer needs the `deep` extra, and fetches its weights from Hugging Face.
"""

import json
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import rasterio
from bench import Bench, report, timed
from server import served

import orthoscribe
from orthoscribe.geo.raster.mosaics.mosaic import grid_of

SIDE = 512  # of the tile
COPIES = 80  # of it, along each side of the mosaic


def run(bench: Bench) -> None:
    for title, script in (("Outlining", "score_outlines.py"), ("Segment Anything 2.1 tiny", "sam.py")):
        scorer = [sys.executable, bench.referee / script, bench.data / "buildings-sweden" / "test"]
        done = subprocess.run(scorer, capture_output=True, text=True, check=False)
        if done.returncode:
            report(title, "Library", "24 tiles", f"Not run: {done.stderr.strip().splitlines()[-1][:100]}")
            continue
        text = "{clicks_an_object} clicks; a first outline in {to_first_outline_s} s; a click in {click_p95_ms:.0f} ms"
        report(title, "Library", "24 tiles", text.format(**json.loads(done.stdout)))
    tile, roofs = roofs_of_a_tile(bench)
    apart = roofs + 5 * SIDE * np.arange(len(roofs))[:, None]  # each on ground that has not been read
    for input_name, image, places in (
        ("One tile", tile, roofs),
        ("40,960 px a side", bench.mosaic([tile], SIDE * COPIES), apart),
    ):
        outliner, points = orthoscribe.Outliner(image), grid_of(image).to_map(places)
        seconds = [timed(lambda point=point, outliner=outliner: outliner.start(point).accept()) for point in points]
        report("Outline and accept", "Library", input_name, seconds)
        over_http(bench, image, places, input_name)


def roofs_of_a_tile(bench: Bench) -> tuple[Path, np.ndarray]:
    """Return the test tile with the most roofs, and a pixel on each of up to 12 of them."""
    middles = {}
    for tile in bench.tiles("buildings-sweden"):
        with rasterio.open(tile.parents[1] / "labels" / tile.name) as labels:
            _, _, sizes, centroids = cv2.connectedComponentsWithStats((labels.read(1) > 0).astype(np.uint8))
        middles[tile] = centroids[1:][sizes[1:, cv2.CC_STAT_AREA] > 200]
    tile = max(middles, key=lambda each: len(middles[each]))
    return tile, middles[tile][:12]


def over_http(bench: Bench, image: Path, places: np.ndarray, input_name: str) -> None:
    with served(bench, image) as client:
        for place in places:
            for shift in range(-8, 1, 2):
                client.call("hover-object", "Hover over an object", gesture="take", points=[(place + shift).tolist()])
            client.call("pick-object", "Take an object", gesture="take", points=[place.tolist()])
        client.call("similar-objects", "Find more like these", corners=[[0, 0], [SIDE, SIDE]])
        client.call("square", "Square all in view", corners=[[0, 0], [SIDE, SIDE]])
        client.report(input_name)
