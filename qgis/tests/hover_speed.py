"""How long a hover takes, from the mouse's event until the map has been painted with the answer. It is no test."""

import time
from pathlib import Path

import check_map_tools
from desktop import RIGHT, canvas
from qgis.PyQt.QtCore import QEvent


def cpu_seconds():
    """Of QGIS and the server together, on Linux."""
    fields = Path(f"/proc/{check_map_tools.toolbar.server.process.processId()}/stat").read_text().split()
    return time.process_time() + (int(fields[13]) + int(fields[14])) / 100


class HoverSpeed(check_map_tools.Digitizing):
    def measure(self, name, places):
        self.hover(places[0])
        before, times = cpu_seconds(), []
        for place in places[1:]:
            start = time.perf_counter()
            self.mouse(QEvent.Type.MouseMove, place)
            self.settle()
            canvas.viewport().repaint()
            times.append(1000 * (time.perf_counter() - start))
        cpu = 1000 * (cpu_seconds() - before) / len(times)
        median, slow = (sorted(times)[int(share * len(times))] for share in (0.5, 0.95))
        with Path("hovers.txt").open("a") as figures:
            print(f"{name}: median {median:.0f} ms, 95th percentile {slow:.0f} ms, mean CPU {cpu:.0f} ms", file=figures)

    def test_tracing(self):
        self.tracing()
        self.click(self.road.interpolate(20), keys=check_map_tools.SHIFT)
        self.measure("A road", [self.road.interpolate(40 + 2 * step) for step in range(61)])

    def test_outlining(self):
        self.take(check_map_tools.toolbar.outline, "Polygon", "EPSG:32633", self.photo.extent())
        for button in (check_map_tools.LEFT, RIGHT):
            self.click(self.roofs[0].centroid(), button)
        places = [roof.buffer(-2, 1).interpolate(step) for roof in self.roofs[1:] for step in (0, 4, 8)]
        self.measure("An outline", places)
        check_map_tools.toolbar.square.setChecked(True)
        self.measure("A square outline", [roof.centroid() for roof in self.roofs[1:]])
