"""Between a project and the messages about it."""

import json
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, cast

import numpy as np
import shapely

from orthoscribe.app.display.overviews import coarsest_level
from orthoscribe.app.messages import answers, requests
from orthoscribe.feature_store import FeatureStore
from orthoscribe.geo.raster.image import TILE
from orthoscribe.jobs.roads.export import default_tolerance, georeferencing_note
from orthoscribe.legend import MapClass
from orthoscribe.project import checking, linked_rasters, wards
from orthoscribe.project.areas import classes, models, outdating
from orthoscribe.project.areas.corrected import Figures
from orthoscribe.project.areas.polygons.borders import unfinished_border
from orthoscribe.project.gestures import Intent, Pointer
from orthoscribe.project.project import Project
from orthoscribe.project.roads import models as road_models
from orthoscribe.project.roads.revising import LAYER_FACTS
from orthoscribe.project.storage.action_words import words_for
from orthoscribe.project.storage.journal import State
from orthoscribe.project.storage.shapes import LabelKind, is_own
from orthoscribe.trace.edit.reshaping import EditPreview
from orthoscribe.trace.stroke import Stroke

DOWNLOADS = {
    "model": models.MODEL,
    "report": models.REPORT,
    "mask": models.MASK,
    "masks": models.MASKS,
    "road-model": road_models.MODEL,
}
_OVERLAY_INPUTS = (classes.CLASSES, models.MODEL, models.FACTS, models.LEAST_HEIGHT, linked_rasters.file_of("heights"))
_facts_in = lru_cache(4)(json.loads)  # since a layer's facts list all its lines


class Reporter:
    """Translates between a project, which works in its frame and on the map, and messages in the image's pixels."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._frame = project.plane.frame
        self._pixel_size = self._frame.pixel_size()
        self._measured = FeatureStore[Stroke]()
        self._length = 0.0  # of the measured lines, in the frame's pixels
        self._figures = Figures(self._frame.grid)
        self.coarsest = coarsest_level(project.image)

    def pointer(self, message: requests.Pointer) -> Pointer:
        """Return a message's pointer in the frame."""
        return Pointer(self.point(message.point), message.reach, message.straight)

    def point(self, pixel: requests.Pixel) -> np.ndarray:
        """Return one of the image's pixels as a point of the frame. It may lie off the image."""
        return self._frame.from_pixels(pixel)

    def points(self, pixels: Sequence[requests.Pixel]) -> np.ndarray:
        """Return the image's pixels as (N, 2) points of the frame. Those off the image are moved to its edge."""
        return np.asarray(np.clip(self._frame.from_pixels(pixels), 0, self._project.plane.size))

    def view(self, message: requests.View) -> np.ndarray:
        """Return a view's lowest and highest corner in the frame, as (2, 2), clipped to the image."""
        return np.sort(self.points(message.corners), axis=0)

    def pixels(self, points: np.ndarray) -> Any:
        """Return points of the frame as an array of the image's pixels, of the same shape, rounded to 0.01."""
        return np.ascontiguousarray(self._frame.to_pixels(points)).round(2)

    def polygons(self, shapes: Sequence[shapely.Geometry]) -> list[answers.Polygons]:
        """Return shapes on the map as nested lists of the image's pixels, rounded to 0.01."""
        pixels = shapely.transform(np.array(shapes, object), lambda points: self._frame.grid.to_pixels(points).round(2))
        found: list[answers.Polygons] = [[] for _ in shapes]
        for part, owner in zip(*shapely.get_parts(pixels, return_index=True), strict=True):
            found[owner].append([shapely.get_coordinates(ring).tolist() for ring in shapely.get_rings(part)])
        return found

    def outlines(self, revision: int, shapes: Sequence[shapely.Geometry]) -> answers.Outlines:
        """Return outlines in the frame as a message. Empty ones are left out."""
        on_map = [shapely.transform(shape, self._frame.to_map) for shape in shapes if not shape.is_empty]
        return {"revision": revision, "outlines": self.polygons(on_map)}

    def hover(self, revision: int, intent: Intent, line: int | None) -> answers.Hover:
        """Return what a click would do as a message. `line` is the one under the pointer."""
        point, added, dropped = map(self.pixels, intent[1:])
        return {
            "revision": revision,
            "kind": intent.kind,
            "point": point,
            "added": added,
            "dropped": dropped,
            "line": line,
        }

    def probed(self, revision: int, preview: EditPreview) -> answers.Probed:
        """Return what an edit would do as a message."""
        paths = [self.pixels(path) for path in preview.paths]
        return {"revision": revision, "line": preview.line, "point": self.pixels(preview.point), "paths": paths}

    def image(self, first_click: answers.Pixel | None) -> answers.ImageFacts:
        """Return what the page must know to show the image. `first_click` is where it invites the user to start."""
        image = self._project.image
        grid = self._frame.grid
        note = georeferencing_note(grid)
        origin, across, down = grid.to_map([[0, 0], [grid.width, 0], [0, grid.height]])
        to_map = np.column_stack([(across - origin) / grid.width, (down - origin) / grid.height, origin])
        a, b, c, d, e, f = to_map.ravel().tolist() if grid.control_points else grid.transform
        return {
            "name": image.path.resolve().name,
            "project": self._project.path.name,
            "folder": str(self._project.path.resolve().parent),
            "width": grid.width,
            "height": grid.height,
            "tile": TILE,
            "coarsest": self.coarsest,
            "unit": grid.unit,
            "pixel_width": grid.pixel_size()[0],
            "crs": grid.crs_name,
            "wkt": grid.wkt,
            "to_map": (a, b, c, d, e, f),
            "bands": list(image.roles),
            "shown": list(image.rasters[0].natural.shown),
            "tolerance": float(f"{default_tolerance(self._frame):.2g}"),
            "notes": [note] if note else [],
            "first_click": first_click,
        }

    def update(self, before: State | None = None) -> answers.Update:
        """Return the state, with the lines and labels that differ from `before`, or with all of them."""
        state = self._project.journal.state
        active = self._project.active
        earlier = before or State()
        lines = state.sketch.lines.changes_since(earlier.sketch.lines)
        labels = state.labels.changes_since(earlier.labels)
        shown = {number: label for number, label in labels.items() if label}
        polygons = self.polygons([label.shape for label in shown.values()])
        model = models.model_facts(state)
        downloads: list[Any] = [name for name, file in DOWNLOADS.items() if file in state.files]
        legend, figures = classes.legend_of(state), self._figures.of(state)
        if models.can_teach(state):
            downloads.append("labels")
        iou = model["iou"] if model and not models.is_self_taught(state) else None
        lone_points = sum(len(state.sketch.lines[number].points) < 2 for number in state.sketch.unfinished)
        own = state.crowns.where(is_own)
        inputs_changed = any(state.files.get(name) is not earlier.files.get(name) for name in _OVERLAY_INPUTS)
        return {
            "revision": state.revision,
            "whole": before is None,
            "lines": [self._line(number, line) for number, line in lines.items() if line],
            "removed": [number for number, line in lines.items() if line is None],
            "active": active,
            "stop_reason": None if active is None else state.sketch.lines[active].stop_reason,
            "can_undo": state.position > 0,
            "can_redo": state.position < state.last,
            "to_undo": words_for(state.kind) if state.position > 0 else None,
            "to_redo": words_for(state.next_kind) if state.position < state.last else None,
            "clicks": state.clicks,
            "count": len(state.sketch.lines) - lone_points,
            "length": self._total_length(state.sketch.lines),
            "layer": _layer_facts(state),
            "road_model": road_models.model_name(state),
            "labels": [
                {
                    "number": number,
                    "kind": cast(LabelKind, label.kind),
                    "class_value": classes.class_of(label),
                    "polygons": rings,
                }
                for (number, label), rings in zip(shown.items(), polygons, strict=True)
            ],
            "removed_labels": [number for number in labels if number not in shown],
            "classes": [_class_facts(each, figures) for each in legend.classes],
            "background": legend.background,
            "model": {"name": model["name"], "iou": iou, "fits_classes": models.fits_classes(state)} if model else None,
            "downloads": downloads,
            "crowns": len(state.crowns),
            "own_polygons": len(own),
            "border": self._border(state),
            "earlier_crowns": outdating.crowns_are_earlier(state),
            "heights": linked_rasters.name_of(state, "heights"),
            "least_height": models.least_height(state),
            "later_key": linked_rasters.key_of(self._project.journal, state, "later image"),
            "later": linked_rasters.name_of(state, "later image"),
            "later_mapped": models.LATER in state.files,
            "wards": _ward_facts(state),
            "sample": self._sample(state),
            "lesson_changed": not before or bool(labels) or own != earlier.crowns.where(is_own) or inputs_changed,
            "crowns_changed": not before or state.crowns is not earlier.crowns,
        }

    def _border(self, state: State) -> answers.Border | None:
        if (line := unfinished_border(state)) is None:
            return None
        return {"points": self.pixels(line.points), "marks": line.marks.tolist(), "stop_reason": line.stop_reason}

    def _sample(self, state: State) -> answers.Sample | None:
        if (progress := checking.progress(state, self._project.image)) is None:
            return None
        classes = progress.legend.classes if progress.legend.several else ()
        return {
            "point": None if progress.pixel is None else (float(progress.pixel[0]), float(progress.pixel[1])),
            "answered": progress.answered,
            "total": progress.total,
            "elsewhere": progress.elsewhere,
            "of_change": progress.of_change,
            "differing": progress.differing,
            "classes": [{"value": each.value, "name": each.name, "colour": each.colour} for each in classes],
            "background": progress.legend.background,
        }

    def _line(self, number: int, line: Stroke) -> answers.Line:
        return {
            "number": number,
            "points": self.pixels(line.points),
            "marks": cast(Any, np.ascontiguousarray(line.marks)),
            "finished": line.finished,
            "name": line.tags.name,
            "kind": line.tags.kind,
            "loaded": line.tags.feature is not None,
            "bridges": self.pixels(np.array(line.tags.bridges)) if line.tags.bridges else [],
        }

    def _total_length(self, lines: FeatureStore[Stroke]) -> float:
        """By the size of the middle pixel, which is near enough for a tally."""
        changes = lines.changes_since(self._measured)
        self._length += _length(list(changes.values())) - _length([self._measured.get(number) for number in changes])
        self._measured = lines
        return round(self._length * self._pixel_size, 6) if lines else 0.0


def _class_facts(of: MapClass, figures: Mapping[int, tuple[float, float]]) -> answers.ClassFacts:
    area, share = figures.get(of.value, (None, None))
    return {"value": of.value, "name": of.name, "colour": of.colour, "things": of.things, "area": area, "share": share}


def _ward_facts(state: State) -> answers.WardFacts | None:
    facts = wards.ward_facts(state)
    return {"file": facts["file"], "layer": facts["layer"], "count": facts["count"]} if facts else None


def _layer_facts(state: State) -> answers.LayerFacts | None:
    if LAYER_FACTS not in state.files:
        return None
    facts = _facts_in(state.files[LAYER_FACTS])
    return {"file": facts["file"], "suffix": facts["suffix"], "features": facts["features"]}


def _length(lines: list[Stroke | None]) -> float:
    return sum(line.shape.length for line in lines if line)
