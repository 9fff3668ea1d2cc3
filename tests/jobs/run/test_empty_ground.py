"""Work and memory follow the data, and not the box around it."""

import tracemalloc

import numpy as np
import shapely
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st
from orchards import orchard, place, read_band, write_polygons
from scenery import TRANSFORM, read_lines, write_image

import orthoscribe
from orthoscribe.jobs.segment import segmenting
from orthoscribe.jobs.segment.tasks import SegmentTasks
from orthoscribe.segment.cells import CellGrid
from orthoscribe.segment.segmentation import Segmentation
from orthoscribe.trace.network.blocks import search
from orthoscribe.windows import Box, mirrored_into_gaps


def write_corner(folder, rgb, length, transform):
    """Two strips of the picture that meet at a right angle, with empty ground between them."""
    folder.mkdir()
    strip = np.tile(rgb[:, :96], length // rgb.shape[2])
    write_image(folder / "north.tif", strip, transform=transform)
    write_image(folder / "west.tif", strip.transpose(0, 2, 1), transform=transform @ Affine.translation(0, 96))
    return folder


def counted(monkeypatch, owner, name):
    calls, function = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *arguments: calls.append(arguments) or function(*arguments))
    return calls


def test_only_the_cells_on_files_are_segmented_and_the_masks_are_the_same(model, tmp_path, monkeypatch):
    tiles = write_corner(tmp_path / "tiles", orchard(7, 640).rgb, 5120, place())
    calls = counted(monkeypatch, Segmentation, "_segmented")
    done = model.segment(tiles, tmp_path / "out", workers=1)
    assert len(calls) < len(calls[0][0].cells) / 2
    monkeypatch.setattr(
        SegmentTasks, "cells_on_files", lambda self: range(len(self.segmented_image.segmentation.cells))
    )
    for ours, whole in zip(done.files, model.segment(tiles, tmp_path / "all", workers=1).files, strict=True):
        np.testing.assert_array_equal(read_band(ours), read_band(whole))


def test_only_the_blocks_on_files_are_searched_and_the_roads_are_the_same(scene, tmp_path, monkeypatch):
    tiles = write_corner(tmp_path / "tiles", scene.rgb[:, 272:], 5120, TRANSFORM)
    find, calls = search.roads_in_block, counted(monkeypatch, search, "roads_in_block")
    assert orthoscribe.roads(tiles, tmp_path / "out", workers=1).roads
    assert len(calls) == 5  # of 9
    everywhere = np.array([[0, 0, 1e5, 1e5]])
    monkeypatch.setattr(search, "roads_in_block", lambda *given: find(*given[:3], everywhere, *given[4:]))
    orthoscribe.roads(tiles, tmp_path / "all", workers=1)
    ours, whole = (np.vstack(read_lines(tmp_path / name / "merged.gpkg")[0]) for name in ("out", "all"))
    np.testing.assert_allclose(ours, whole, rtol=0, atol=0.01)


@given(*[st.integers(-600, 3000)] * 2, *[st.integers(1, 1500)] * 2)
def test_the_cells_that_touch_a_box_are_found_from_the_edges(left, top, width, height):
    cells, box = CellGrid((2500, 1900), 512, 2), Box(left, top, left + width, top + height)
    assert cells.touching(box) == [number for number, cell in enumerate(cells) if (cell & box).area]


def test_nodata_shows_the_reflection_of_the_data_or_else_its_edge():
    row = np.uint8([0, 0, 0, 0, 1, 2, 3, 0])
    assert mirrored_into_gaps(row[None, None], row[None] > 0).ravel().tolist() == [1, 1, 3, 2, 1, 2, 3, 2]


def test_memory_does_not_grow_with_zones_times_tiles(model, tmp_path, monkeypatch):
    (tiles := tmp_path / "tiles").mkdir()
    for seed in range(30):
        write_image(tiles / f"{seed}.tif", orchard(9).rgb[:, :32, :32], transform=place(seed))
    lefts = 500_000 + 10 * np.arange(3000)
    wards = write_polygons(tmp_path / "wards.gpkg", shapely.box(lefts, 6_649_990, lefts + 10, 6_650_000))
    held, write_zones = [], segmenting.write_zones

    def measured(*arguments):
        held.append(tracemalloc.take_snapshot())
        tracemalloc.stop()
        return write_zones(*arguments)

    monkeypatch.setattr(segmenting, "write_zones", measured)
    tracemalloc.start()
    done = model.segment(tiles, tmp_path / "out", zones=wards, workers=1)
    assert sum(zone.imaged_area for zone in done.zones) > 0.99 * 30 * 8**2
    arrays = held[0].filter_traces([tracemalloc.DomainFilter(True, np.lib.tracemalloc_domain)])
    assert sum(trace.size for trace in arrays.traces) < 30 * 3000 * 16
