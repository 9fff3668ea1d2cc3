"""Reading what a learner or a session saved."""

import json
import zlib
from os import PathLike
from typing import Any
from zipfile import BadZipFile

import numpy as np

from orthoscribe.errors import ModelError
from orthoscribe.online.kernel import KernelClassifier, KernelRanker, KernelRegressor
from orthoscribe.online.nearest import NearestClassifier
from orthoscribe.online.saving import FORMAT, VERSION
from orthoscribe.online.session import Session

_LEARNERS = {kind.__name__: kind for kind in (KernelClassifier, KernelRanker, KernelRegressor, NearestClassifier)}
_DAMAGE = (ValueError, TypeError, LookupError, EOFError, BadZipFile, zlib.error, RuntimeError, MemoryError)


def load(path: str | PathLike[str]) -> Any:
    """Return a saved learner or session, which goes on exactly as it would have.

    Loading runs no code from the file. One that is unreadable, damaged or of a later version is a ModelError.
    """
    try:
        with np.load(path, allow_pickle=False) as file:
            arrays = dict(file)
        description = json.loads(arrays.pop("description").item())
        if description["format"] != FORMAT:
            raise ValueError("it holds something else")
        if description["version"] > VERSION:
            raise ModelError(f"{path} was saved by a later orthoscribe. Upgrade to open it.")
        learner = _LEARNERS[description["learner"]](**description["settings"])
        if description["session"]:
            return Session.restored(learner, description["session"], arrays)
        learner.restore(**arrays)
    except OSError as error:
        raise ModelError(f"{path} cannot be read: {error.strerror or error}") from error
    except _DAMAGE as error:
        raise ModelError(f"{path} is not a saved learner or session, or is damaged.") from error
    return learner
