"""The referee's virtual cartographer, loaded from its own folder, for tools that are not named methods."""

import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
import shapely


class RoadSet:
    """A folder of images/, labels/ and set.json, scored by the scripts in `referee`."""

    def __init__(self, referee: Path, folder: Path) -> None:
        sys.path.insert(0, str(referee))
        import roadsets

        rules = roadsets.rules(folder)
        self.tolerance: float = rules["tolerance_px"]
        self.roads: dict[Path, list[np.ndarray]] = {}
        for image_path, label_path in roadsets.pairs(folder):
            with rasterio.open(image_path) as image:
                roads = roadsets.lines_in_pixels(label_path, image)
            self.roads[image_path] = [road for road in roads if shapely.LineString(road).length >= rules["shortest_px"]]

    def score(self, tracer_for: Callable[[Path], Any], images: Iterable[Path]) -> Any:
        """The referee's tally, without its replay that checks for effects of hovering."""
        from score_tracing import Product
        from virtual_user import Tally, trace_roads

        class Tool(Product):
            def __init__(self, path: Path) -> None:
                with rasterio.open(path) as image:
                    self._transform, self._last = image.transform, (image.width - 0.01, image.height - 0.01)
                self._tracer = tracer_for(path)

        tally = Tally()
        for path in images:
            trace_roads(Tool(path), self.roads[path], self.tolerance, tally)
        return tally
