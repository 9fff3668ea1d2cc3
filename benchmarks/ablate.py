"""The default method with each of its parts taken away, in actions for 1000 px.

    python benchmarks/ablate.py REFEREE ROAD_SET... [--without PART...]

A set is traced in one sitting: what is learned on one image goes on to the next, as if they were one survey.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from referee import RoadSet

from orthoscribe import Tracer
from orthoscribe.trace.guided.settings import GuidedSettings
from orthoscribe.trace.sketch import Sketch

WITHOUT = {
    "nothing": GuidedSettings(),
    "prior": GuidedSettings(prior=False),
    "learning": GuidedSettings(learning=False),
    "change-detection": GuidedSettings(change_detection=False),
    "queue": GuidedSettings(queue=0),
    "lift": GuidedSettings(lift=0),
}


class Sitting:
    """Opens one tracer after another, each with the snapshots of the one before and none of its lines."""

    def __init__(self, settings: GuidedSettings) -> None:
        self._settings = settings
        self._last: Tracer | None = None

    def __call__(self, image: Path) -> Tracer:
        tracer = Tracer(image, self._settings)
        if self._last:
            self._last.close()
            sketch = self._last._sketch
            tracer._sketch = replace(Sketch(), sessions=sketch.sessions, next_number=sketch.next_number)
        self._last = tracer
        return tracer


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("referee", type=Path)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--without", nargs="+", choices=list(WITHOUT), default=list(WITHOUT))
    options = parser.parse_args()
    for folder in options.folders:
        roads = RoadSet(options.referee, folder)
        for part in options.without:
            figures = roads.score(Sitting(WITHOUT[part]), roads.roads).summary()
            print(f"{folder.name}, without {part}: {figures['actions_per_1000px']} ({figures['actions']})", flush=True)
