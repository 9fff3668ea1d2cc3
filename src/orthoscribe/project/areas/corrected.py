"""A run's mask and figures as the user has corrected them. From the first correction on, the polygons are the map."""

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import ZipFile

import numpy as np
import shapely
import shapely.affinity

from orthoscribe.errors import OrthoscribeError
from orthoscribe.feature_store import FeatureStore
from orthoscribe.geo.grid import Grid, reprojection
from orthoscribe.geo.raster.masks.legends import change_legend
from orthoscribe.geo.raster.masks.origins import Origin
from orthoscribe.geo.raster.reading import Raster
from orthoscribe.geo.raster.writing import geotiff
from orthoscribe.geo.rasterizing import polygonize, rasterize
from orthoscribe.jobs.assess.strata import Strata
from orthoscribe.legend import NODATA
from orthoscribe.project.areas import models
from orthoscribe.project.areas.classes import legend_of, named_as
from orthoscribe.project.storage.journal import State
from orthoscribe.project.storage.shapes import Area, Areas, is_own
from orthoscribe.windows import blocks_of

_ALL_IMAGED = 0.9999  # of a grid's area. Any less nodata does not show in a percentage


def has_corrections(state: State) -> bool:
    """Tell whether the polygons are other than a run found them."""
    return bool(state.replaced or state.replaced_in_format_2 or state.crowns.where(is_own))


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
    """Lend the path of a state's mask, or of a folder of its masks, which it keeps under these names. Or lend None.

    Several classes have the names that they have in the project now.
    """
    one, several = names
    with TemporaryDirectory(prefix="orthoscribe-", ignore_cleanup_errors=True) as folder:
        if one in state.files:
            (masks := Path(folder, models.MASK)).write_bytes(state.files[one])
        elif several in state.files:
            ZipFile(io.BytesIO(state.files[several])).extractall(masks := Path(folder, "masks"))
        else:
            yield None
            return
        if (legend := legend_of(state)).several:
            for mask in Path(folder).rglob("*.tif"):
                change_legend(mask, lambda own: named_as(own, legend) if own.several else own)
        yield masks


def mask_files(masks: Path) -> list[Path]:
    """List the masks at a path that `masks_on_disk` lent."""
    return sorted(masks.rglob("*.tif")) if masks.is_dir() else [masks]


class Figures:
    """The area of each class in a project's states. It measures only the polygons that changed since it was asked."""

    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self._measured: Areas = FeatureStore()
        self._areas = np.zeros(NODATA)
        self._run: bytes | None = None  # its masks
        self._found: dict[str, Any] | None = None
        self._unimaged: shapely.Geometry | None = None  # until there is a correction

    def of(self, state: State) -> dict[int, tuple[float, float]]:
        """Return each class's area and its share of the imaged ground, by its value. Without a run, there are none.

        Areas are in the square of the image's unit.
        """
        run = state.files.get(models.MASK, state.files.get(models.MASKS))
        if run != self._run:
            self._run, self._found, self._unimaged = run, _figures_of_run(state), None
        if (found := self._found) is None:
            return {}
        areas = dict(found["areas"])
        if has_corrections(state):
            if self._unimaged is None:
                self._measured, self._areas = FeatureStore(), np.zeros(NODATA)
                self._unimaged = _unimaged(state, self._grid, found["imaged"])
                shapely.prepare(self._unimaged)
            changes = state.crowns.changes_since(self._measured)
            before = [self._measured.get(number) for number in changes]
            self._areas += self._by_value(list(changes.values())) - self._by_value(before)
            self._measured = state.crowns
            areas = {value: max(round(float(self._areas[value]), 9), 0.0) for value in legend_of(state).values}
        return {value: (area, area / (found["imaged"] or 1)) for value, area in areas.items()}

    def _by_value(self, polygons: list[Area | None]) -> np.ndarray:
        present = [each for each in polygons if each]
        shapes = np.array([each.shape for each in present], object)
        beyond = shapely.intersects(self._unimaged, shapes)
        shapes[beyond] = shapely.difference(shapely.make_valid(shapes[beyond]), self._unimaged)
        kept = ~shapely.is_empty(shapes)
        areas = self._grid.areas(shapes[kept]) if kept.any() else None
        return np.bincount(np.array([each.class_value for each in present], int)[kept], areas, NODATA)


def _figures_of_run(state: State) -> dict[str, Any] | None:
    """Format 2 saved none, so there they are counted in the masks."""
    if models.FIGURES in state.files:
        return dict(json.loads(state.files[models.FIGURES]))
    with suppress(OrthoscribeError), masks_on_disk(state) as masks:  # those with no data have no figures
        if masks:
            strata = Strata(masks, None)
            areas = strata.census().areas.sum(axis=0).tolist()
            return {"areas": list(zip(strata.choices.values, areas, strict=True)), "imaged": sum(areas)}
    return None


def _unimaged(state: State, grid: Grid, imaged_area: float) -> shapely.Geometry:
    """The grid's ground for which the run's masks have no data, on its map."""
    whole = shapely.Polygon(grid.outline)
    if imaged_area > _ALL_IMAGED * grid.areas(np.array([whole]))[0]:
        return shapely.Polygon()
    with masks_on_disk(state) as masks:
        return whole - shapely.union_all([_imaged(file, grid) for file in mask_files(masks)] if masks else [])


def _imaged(path: Path, grid: Grid) -> shapely.Geometry:
    pieces = []
    with Raster(path, collars=False) as mask, mask.dataset() as dataset:
        own = mask.grid
        for box in blocks_of(own.size):
            valid = dataset.read(1, window=((box.top, box.bottom), (box.left, box.right))) != NODATA
            if valid.all():
                pieces.append(shapely.box(*box))
            elif valid.any():
                pieces += [shapely.affinity.translate(each, box.left, box.top) for each in polygonize(valid)]
    to_project = reprojection(own.crs, grid.crs)
    return shapely.make_valid(shapely.transform(shapely.union_all(pieces), lambda xy: to_project(own.to_map(xy))))
