"""The default method with each of its parts taken away, in actions for 1000 px.

python benchmarks/ablate.py REFEREE ROAD_SET...
"""

import argparse
from functools import partial
from pathlib import Path

from referee import RoadSet

import orthoscribe
from orthoscribe.trace.guided.settings import GuidedSettings

VARIANTS = {
    "all": GuidedSettings(),
    "no prior": GuidedSettings(prior=False),
    "no learning": GuidedSettings(learning=False),
    "no change detection": GuidedSettings(change_detection=False),
    "no queue": GuidedSettings(queue=0),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("referee", type=Path)
    parser.add_argument("folders", type=Path, nargs="+")
    options = parser.parse_args()
    for folder in options.folders:
        roads = RoadSet(options.referee, folder)
        for name, settings in VARIANTS.items():
            figures = roads.score(partial(orthoscribe.Tracer, method=settings), roads.roads).summary()
            print(f"{folder.name}, {name}: {figures['actions_per_1000px']} ({figures['actions']} actions)", flush=True)
