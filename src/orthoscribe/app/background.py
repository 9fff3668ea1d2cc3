"""Teaching a model and running one on the whole image, in a process that can be cancelled at any moment."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
import shapely

from orthoscribe.app import job_files
from orthoscribe.app.messages import answers, requests
from orthoscribe.app.messages.wording import without_options
from orthoscribe.errors import OrthoscribeError, UsageError
from orthoscribe.geo.locations import Location, spelt_out
from orthoscribe.project import linked_rasters, reporting
from orthoscribe.project.areas import classes, models, results
from orthoscribe.project.roads import models as road_models
from orthoscribe.project.storage.journal import Journal

_CRASHED = "It stopped unexpectedly, perhaps for want of memory. orthoscribe's terminal may have the details."


class BackgroundJob:
    """A job that starts at once, and whose progress is in `report`.

    Its result changes nothing until it is taken into the project. `write_labels` is given the path for the mask to
    teach from, and a function that says whether the job was cancelled.
    """

    def __init__(
        self,
        request: requests.StartJob,
        image: Location,
        journal: Journal,
        write_labels: Callable[[Path, Callable[[], bool]], None] = lambda *_: None,
    ) -> None:
        self._state = journal.state
        kind = request.kind
        heights = linked_rasters.path_of(journal, self._state, "heights")
        if kind == "later":
            image = reporting.later_image_to_map(journal)
        if kind in ("run", "later") and models.MODEL not in self._state.files:
            raise UsageError("There is no model to run. Teach fully, or load one.")
        if kind in ("run", "later") and not models.fits_classes(self._state):
            raise UsageError("The classes have changed since the model was made. Teach fully, and then run it.")
        self._lines = road_models.lines_to_teach(self._state) if kind == "roads" else np.empty(0, object)
        self._folder = Path(tempfile.mkdtemp(prefix="orthoscribe-"))
        self._least_height = models.least_height(self._state) if request.min_height is None else request.min_height
        self._settings = {
            **request.model_dump(),
            "min_height": self._least_height,
            "self_taught": models.LOADED in self._state.files,
            "classes": classes.legend_of(self._state).names,
            "bands": journal.link.bands,
            "image": spelt_out(image),
            "height": heights and spelt_out(heights),
        }
        self.report: answers.Job = {"kind": kind, "status": "working", "stage": "Starting", "done": 0, "notes": []}
        # Its own temporary files go into the folder too, so that a kill leaves none.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "orthoscribe.app.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"TMPDIR": str(self._folder)},
            text=True,
            start_new_session=True,  # Ctrl-C is for the app, which then ends it
        )
        self._thread = threading.Thread(target=self._follow, args=[write_labels], daemon=True)
        self._thread.start()

    def take(self, journal: Journal) -> None:
        """Put the result into the project, as one action. Raise `UsageError` unless the job is done."""
        if self.report["status"] != "done":
            raise UsageError("There is no result to take.")
        folder = self._folder
        if self.report["kind"] == "teach":
            model = (folder / job_files.MODEL).read_bytes()
            results.take_model(journal, model, self._state, _content(folder / job_files.REPORT))
        elif self.report["kind"] == "later":
            reporting.take_later_run(journal, self._state, (folder / job_files.MASKS).read_bytes())
        elif self.report["kind"] == "roads":
            road_models.take_model(journal, (folder / job_files.MODEL).read_bytes(), self._state)
        else:
            kept = {models.MASK: job_files.MASK, models.MASKS: job_files.MASKS, models.FIGURES: job_files.FIGURES}
            files = {name: _content(folder / file) for name, file in kept.items()}
            results.take_run(journal, self._state, self._least_height, files, job_files.read_crowns(folder))

    def close(self) -> None:
        """Stop the job if it is running, and delete its files."""
        self._process.kill()
        self._process.wait()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _follow(self, write_labels: Callable[[Path, Callable[[], bool]], None]) -> None:
        outcome: dict[str, object] = {"error": _CRASHED}
        try:
            with suppress(BrokenPipeError), self._process as process:
                assert process.stdin
                assert process.stdout
                if self.report["kind"] == "teach":
                    write_labels(self._folder / job_files.LABELS, lambda: process.poll() is not None)
                elif self.report["kind"] == "roads":
                    (self._folder / job_files.LINES).write_bytes(shapely.geometrycollections(self._lines).wkb)
                else:
                    (self._folder / job_files.MODEL).write_bytes(models.named_model(self._state))
                print(
                    json.dumps(self._settings | {"folder": str(self._folder), "app": os.getpid()}),
                    file=process.stdin,
                    flush=True,
                )
                for message in map(json.loads, process.stdout):
                    if "stage" in message:
                        self.report["stage"] = message["stage"]
                        self.report["done"] += message["share"]
                    else:
                        outcome = message
        except (OrthoscribeError, OSError) as error:
            outcome = {"error": str(error)}
        finally:
            notes = outcome.get("notes")
            texts = notes if isinstance(notes, list) else [str(outcome["error"])]
            self.report["notes"] = list(map(without_options, texts))
            if notes and self.report["kind"] == "run" and not models.has_learned_labels(self._state):
                self.report["notes"].append("Your latest labels had no part in it: teach fully, and run again.")
            self.report["status"] = "done" if notes else "failed"


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None
