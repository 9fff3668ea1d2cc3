"""What traces a project's roads. It changes with the project's road model, and so with undo too."""

import threading
from typing import NamedTuple

from orthoscribe.geo.raster.views.plane import Plane
from orthoscribe.jobs.roads.model import network_of
from orthoscribe.project.roads import models
from orthoscribe.project.storage.journal import State
from orthoscribe.trace.edit.editor import Editor
from orthoscribe.trace.edit.review import Reviewer
from orthoscribe.trace.methods import editor_for, proposer_for
from orthoscribe.trace.network.proposals import Proposer


class Tools(NamedTuple):
    """The engines that share one road network, and what it has seen of the image."""

    editor: Editor
    proposer: Proposer
    reviewer: Reviewer


class Tracing:
    """Keeps the tools for the road model that was last asked for. An unknown `method` raises `UsageError` at once."""

    def __init__(self, plane: Plane, method: str) -> None:
        self._plane, self._method = plane, method
        self._lock = threading.Lock()
        self._model: bytes | None = None
        self._tools = self._new_tools(None)

    def tools(self, state: State) -> Tools:
        """Return the tools for this state's road model, or for the network that ships if it has none."""
        model = state.files.get(models.MODEL)
        with self._lock:
            if model != self._model:
                self._tools.editor.close()
                self._tools = self._new_tools(model)
            self._model = model
            return self._tools

    def close(self) -> None:
        """End the background reading of the image."""
        self._tools.editor.close()

    def _new_tools(self, model: bytes | None) -> Tools:
        network = network_of(models.model_in(model) if model else None)
        editor = editor_for(self._plane, self._method, network=network)
        proposer = proposer_for(self._plane, editor, network)
        return Tools(editor, proposer, Reviewer(self._plane, editor, proposer))
