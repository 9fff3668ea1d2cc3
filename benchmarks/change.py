"""How well `change` finds five felled trees, in copies of canopy tiles that have another light and a shift of 0.5 m.

python benchmarks/change.py ../shared/data/canopy/test WORK_FOLDER

The photos' masks are kept in the work folder, so a second run measures only `change`.
"""

import argparse
import time
from pathlib import Path

import cv2
import numpy as np
import rasterio
import shapely

import orthoscribe
from orthoscribe.geo.grid import Grid
from orthoscribe.geo.raster.writing import write_geotiff
from orthoscribe.geo.rasterizing import polygonize
from orthoscribe.geo.vector.reading import read_features
from orthoscribe.geo.vector.writing import write_shapes

FELLED = 5
SHIFT = (3, 4)  # pixels of 0.1 m
CROWN_AREAS = (1500, 12_000)  # pixels
LINE = "of {:.0f} crowns, {:.0f} found and {:.0f} listed; {:.0f} other objects; {:.2f}% false change"
REACH = 1.5  # metres around a felled crown, in which change is not false


def fell(
    rgb: np.ndarray, trees: np.ndarray, mapped: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Cover five `mapped` crowns with open ground from elsewhere. Return the picture, and the crowns' numbers."""
    count, numbers, boxes, _ = cv2.connectedComponentsWithStats(trees.view(np.uint8), connectivity=4)
    left, top, width, height, area = boxes.T
    inside = (np.minimum(left, top) > 20) & (np.maximum(left + width, top + height) < len(trees) - 20)
    inside &= np.bincount(numbers[mapped], minlength=count) > 0.8 * area
    fitting = np.flatnonzero(inside & (area > CROWN_AREAS[0]) & (area < CROWN_AREAS[1]) & (np.arange(count) > 0))
    unfit = (trees | (rgb.mean(axis=2) < 70)).astype(np.float32)
    felled = np.zeros_like(numbers)
    for order, number in enumerate(random.permutation(fitting)[:FELLED], 1):
        felled[numbers == number] = order
        crown = cv2.dilate((numbers == number).view(np.uint8), np.ones((11, 11), np.uint8))
        x, y, across, down = cv2.boundingRect(crown)
        patch = crown[y : y + down, x : x + across].astype(np.float32)
        _, _, (from_x, from_y), _ = cv2.minMaxLoc(cv2.matchTemplate(unfit, patch, cv2.TM_CCORR))
        ground = np.roll(rgb, (y - from_y, x - from_x), axis=(0, 1))
        rgb = rgb + cv2.GaussianBlur(crown.astype(np.float32), (0, 0), 1.5)[..., None] * (ground - rgb)
    return rgb, felled


def relit(rgb: np.ndarray, trees: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Shade the crowns and the ground from another side, and change the tones, the colours and the sharpness."""
    angle = random.uniform(0, 2 * np.pi)
    away = np.rint(25 * np.array([np.sin(angle), np.cos(angle)])).astype(int)
    shadow = cv2.GaussianBlur((np.roll(trees, away, axis=(0, 1)) & ~trees).astype(np.float32), (0, 0), 2)
    domes = cv2.GaussianBlur(trees.astype(np.float32), (0, 0), 12)
    slope = np.roll(domes, -away // 3, axis=(0, 1)) - domes
    rgb = rgb * ((1 - 0.45 * shadow) * (1 + slope * trees))[..., None]
    rgb = 255 * (rgb.clip(0, 255) / 255) ** random.choice([0.7, 1.4]) * random.uniform(0.85, 1.15, 3)
    rgb = cv2.GaussianBlur(0.85 * rgb + random.uniform(0, 30), (0, 0), 0.8)
    return rgb + random.normal(0, 2, rgb.shape)


def write_year(folder: Path, name: str, bands: np.ndarray, grid: Grid) -> np.ndarray:
    """Write a photo, its mask with polygons, and that mask by itself. Return where it shows trees."""
    write_geotiff(folder / f"{name}-photo.tif", bands, grid)
    model = orthoscribe.load_model("trees")
    model.segment(folder / f"{name}-photo.tif", folder / f"{name}.tif", objects=True, workers=1, overwrite=True)
    with rasterio.open(folder / f"{name}.tif") as mask:
        write_geotiff(folder / f"{name}-bare.tif", values := mask.read(), grid)
    return values[0] == 1


def prepare(image: Path, labels: Path, folder: Path) -> None:
    """Write the two photos of a tile, their masks, and the felled crowns."""
    with rasterio.open(image) as photo, rasterio.open(labels) as drawn:
        grid, before, trees = Grid.of(photo), photo.read([1, 2, 3]), drawn.read(1) > 0
    random = np.random.default_rng(int(image.stem))
    mapped = write_year(folder, "before", before, grid)
    rgb, felled = fell(np.moveaxis(before, 0, -1).astype(np.float32), trees, mapped, random)
    rgb = np.pad(relit(rgb, trees & (felled == 0), random), [(SHIFT[0], 0), (SHIFT[1], 0), (0, 0)], "reflect")
    after = np.moveaxis(rgb[: grid.height, : grid.width], -1, 0).clip(0, 255).astype(np.uint8)
    write_year(folder, "after", after, grid)
    write_shapes(folder / "felled.gpkg", shapely.transform(polygonize(felled), grid.to_map), "Polygon", {}, grid.crs)


def measure(folder: Path, kind: str) -> list[float]:
    """Return the felled crowns, those found and listed, the other objects that are listed, and false change."""
    felled = read_features(folder / "felled.gpkg", [], "polygon").shapes
    near = shapely.union_all(felled).buffer(REACH)
    output = folder / f"change{kind}"
    result = orthoscribe.change(folder / f"before{kind}.tif", folder / f"after{kind}.tif", output, overwrite=True)
    changed = shapely.union_all(read_features(output / "change.gpkg", [], "polygon").shapes)
    objects = read_features(output / "objects.gpkg", [], "polygon").shapes
    found = shapely.area(shapely.intersection(felled, changed)) > shapely.area(felled) / 2
    others = shapely.area(shapely.intersection(objects, near)) < shapely.area(objects) / 4
    listed = shapely.area(shapely.intersection(felled, shapely.union_all(objects))) > shapely.area(felled) / 2
    return [
        len(felled),
        found.sum(),
        listed.sum(),
        others.sum(),
        100 * (changed - near).area / result.whole.imaged_area,
    ]


def subtracted(folder: Path) -> float:
    """Return the false change, in percent of the ground, of one mask less the other."""
    with rasterio.open(folder / "before.tif") as before, rasterio.open(folder / "after.tif") as after:
        grid, differs = Grid.of(before), before.read(1) != after.read(1)
    near = shapely.union_all(read_features(folder / "felled.gpkg", [], "polygon").shapes).buffer(REACH)
    places = grid.to_map(np.argwhere(differs)[:, ::-1] + 0.5)
    return 100 * np.count_nonzero(~shapely.contains_xy(near, places)) / differs.size


def main() -> None:
    """Print a line for each tile, and the totals."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tiles", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--first", type=int, help="use only so many tiles")
    arguments = parser.parse_args()
    folders = []
    for image in sorted((arguments.tiles / "images").glob("*.tif"))[: arguments.first]:
        folders.append(folder := arguments.work / image.stem)
        if not (folder / "felled.gpkg").exists():
            prepare(image, arguments.tiles / "labels" / image.name, folder)
    print(f"Subtracting the masks: {np.mean(list(map(subtracted, folders))):.2f}% false change")
    for title, kind in (("With the photos and polygons", ""), ("Bare masks", "-bare")):
        start = time.process_time()
        rows = np.array([measure(folder, kind) for folder in folders])
        print(f"{title}, {(time.process_time() - start) / len(rows):.2f} CPU-seconds a tile:")
        totals = [*rows[:, :-1].sum(axis=0), rows[:, -1].mean()]
        for name, row in zip([*(each.name for each in folders), "All"], [*rows, totals], strict=True):
            print(f"  {name}:", LINE.format(*row))


if __name__ == "__main__":
    main()
