"""A run's mask and figures as the user has corrected them. From the first correction on, the polygons are the map."""

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

import numpy as np
import shapely

from orthoscribe.feature_store import FeatureStore
from orthoscribe.geo.grid import Grid, reprojection
from orthoscribe.geo.raster.masks.origins import Origin
from orthoscribe.geo.raster.reading import Raster
from orthoscribe.geo.raster.writing import geotiff
from orthoscribe.geo.rasterizing import rasterize
from orthoscribe.legend import NODATA
from orthoscribe.project.areas import models
from orthoscribe.project.areas.classes import legend_of
from orthoscribe.project.storage.journal import State
from orthoscribe.project.storage.shapes import Area, Areas, is_own
from orthoscribe.windows import blocks_of


def has_corrections(state: State) -> bool:
    """Tell whether the polygons are other than a run found them."""
    return bool(state.replaced or state.crowns.where(is_own))


def with_corrected_masks(state: State, grid: Grid) -> State:
    """Return the state with its run's masks drawn anew from the polygons, if those are corrected. Nothing is saved."""
    if not has_corrections(state):
        return state
    files = dict(state.files)
    if models.MASK in files:
        files[models.MASK] = _redrawn(files[models.MASK], state, grid)
    if models.MASKS in files:
        content = io.BytesIO()
        with ZipFile(io.BytesIO(files[models.MASKS])) as found, ZipFile(content, "w") as corrected:
            for name in (name for name in found.namelist() if name.endswith(".tif")):
                corrected.writestr(name, _redrawn(found.read(name), state, grid))
        files[models.MASKS] = content.getvalue()
    return replace(state, files=files)


def _redrawn(content: bytes, state: State, grid: Grid) -> bytes:
    """Nodata stays as it is. Where all ground must have a class, so does ground that no polygon covers."""
    legend = legend_of(state)
    with TemporaryDirectory(prefix="orthoscribe-", ignore_cleanup_errors=True) as folder:
        found, corrected = Path(folder, "found.tif"), Path(folder, "corrected.tif")
        found.write_bytes(content)
        tags = Origin.of_mask(found).tags
        with Raster(found, collars=False) as mask:
            own = mask.grid
            to_own, to_project = reprojection(grid.crs, own.crs), reprojection(own.crs, grid.crs)
            with geotiff(corrected, own, 1, "uint8", nodata=NODATA, legend=legend, tags=tags) as write:
                for box in blocks_of(own.size):
                    with mask.dataset() as dataset:
                        (values,) = dataset.read(window=((box.top, box.bottom), (box.left, box.right)))
                    ground = shapely.transform(shapely.box(*box.grown(1)), lambda xy: to_project(own.to_map(xy)))
                    near = state.crowns.near(ground).values()
                    shapes = np.array([each.shape for each in near], object)
                    shapes = shapely.transform(shapes, lambda xy: own.to_pixels(to_own(xy)))
                    drawn = rasterize(shapes, [each.class_value for each in near], *box.window, fill=-1)
                    drawn = np.where(drawn < 0, 0 if legend.background else values, drawn)
                    write(np.where(values == NODATA, NODATA, drawn).astype(np.uint8)[None], box.left, box.top)
        return corrected.read_bytes()


@contextmanager
def masks_on_disk(state: State, names: tuple[str, str] = (models.MASK, models.MASKS)) -> Iterator[Path | None]:
    """Lend the path of a state's mask, or of a folder of its masks, which it keeps under these names. Or lend None."""
    one, several = names
    with TemporaryDirectory(prefix="orthoscribe-", ignore_cleanup_errors=True) as folder:
        if one in state.files:
            (mask := Path(folder, models.MASK)).write_bytes(state.files[one])
            yield mask
        elif several in state.files:
            ZipFile(io.BytesIO(state.files[several])).extractall(masks := Path(folder, "masks"))
            yield masks
        else:
            yield None


class Figures:
    """The area of each class in a project's states. It measures only the polygons that changed since it was asked."""

    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self._measured: Areas = FeatureStore()
        self._areas = np.zeros(NODATA)

    def of(self, state: State) -> dict[int, tuple[float, float]]:
        """Return each class's area and its share of the imaged ground, by its value. Without a run, there are none.

        Areas are in the square of the image's unit.
        """
        if models.FIGURES not in state.files:
            return {}
        found = json.loads(state.files[models.FIGURES])
        areas = dict(found["areas"])
        if has_corrections(state):
            changes = state.crowns.changes_since(self._measured)
            before = [self._measured.get(number) for number in changes]
            self._areas += self._by_value(list(changes.values())) - self._by_value(before)
            self._measured = state.crowns
            areas = {value: max(round(float(self._areas[value]), 9), 0.0) for value in legend_of(state).values}
        return {value: (area, area / (found["imaged"] or 1)) for value, area in areas.items()}

    def _by_value(self, polygons: list[Area | None]) -> np.ndarray:
        present = [each for each in polygons if each]
        areas = self._grid.areas(np.array([each.shape for each in present], object)) if present else None
        return np.bincount(np.array([each.class_value for each in present], int), areas, NODATA)
