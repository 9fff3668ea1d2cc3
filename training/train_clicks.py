"""Train the click network on the CPU, and write it as ONNX. docs/click-network.md is its model card."""

import argparse
from pathlib import Path

import cv2
import numpy as np
import torch
from clicking import generated, photos
from clicking.episodes import Source, episodes
from clicking.fitting import fit
from clicking.network import ClickNetwork, export
from distillation.corpus import read_set

_SETS = "accra", "boston", "california", "dubai", "fair", "neon", "ohio", "tartu", "vegas"


def sources(corpus: Path, buildings: Path, nuclei: Path, scenes: int, random: np.random.Generator) -> list[Source]:
    """Return all that the network learns from, with `scenes` generated scenes of each kind."""
    tiles = {name: read_set(corpus / f"{name}.zip", None).tiles for name in _SETS}
    ground = 12 * tiles["tartu"] + tiles["california"][::8]
    ground += [tile for name in ("ohio", "fair", "accra", "vegas", "dubai") for tile in tiles[name]]
    grounds, foliage = [tile.rgb for tile in ground], [tile.rgb for tile in tiles["neon"]]
    with_stems = [tile for tile in tiles["california"][::3] if tile.trees is not None and len(tile.trees)]
    return [
        Source([photos.footprints(tile) for tile in tiles["tartu"]], 11),
        Source([photos.footprints(tile) for tile in tiles["accra"]], 7),
        Source([photos.footprints(tile) for tile in tiles["fair"]], 7),
        Source([photos.footprints(tile) for tile in tiles["boston"]], 3),
        Source(photos.labelled_folder(buildings), 17),
        Source(photos.labelled_folder(nuclei), 3),
        Source([photos.waters_and_greens(tile) for tile in tiles["dubai"]], 2, overflowing=0.25),
        Source([photos.crowns_around_stems(tile) for tile in with_stems], 9, overflowing=0),
        Source([generated.crowns(random, grounds, foliage) for _ in range(scenes)], 20),
        Source([generated.houses(random, grounds) for _ in range(scenes)], 8),
        Source([generated.pasted_shapes(random, grounds) for _ in range(scenes)], 7, overflowing=0.1),
        Source([generated.fields(random, grounds) for _ in range(scenes)], 6, overflowing=0.45),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the folder of zips that the cover network was trained on")
    parser.add_argument("buildings", type=Path, help="a folder with images/ and labels.geojson")
    parser.add_argument("nuclei", type=Path, help="a folder with images/ and numbered masks in labels/")
    parser.add_argument("-o", "--output", type=Path, required=True, help="the ONNX file to write")
    parser.add_argument("--steps", type=int, default=7000)
    parser.add_argument("--scenes", type=int, default=250, help="how many of each kind are generated")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    torch.manual_seed(options.seed)
    random = np.random.default_rng(options.seed)
    network = ClickNetwork()
    data = sources(options.corpus, options.buildings, options.nuclei, options.scenes, random)
    fit(network, episodes(data, random), options.steps, random)
    export(network, options.output)


if __name__ == "__main__":
    main()
