"""A linear probe on DINOv2, which needs the `deep` extra."""

import os
import threading
from functools import cache
from importlib.util import find_spec
from itertools import product
from typing import Any
from weakref import WeakKeyDictionary

import cv2
import numpy as np

from orthoscribe.errors import ModelError
from orthoscribe.segment.operator import operator
from orthoscribe.segment.tokens import Scene, Token

_NAME = "facebook/dinov2-small"
_PATCH, _WINDOW, _OVERLAP = 14, 40, 8  # the last two in patches: attention grows with the square of a window's area
_MEAN, _SPREAD = np.array([124, 116, 104], np.float32), np.array([58.4, 57.1, 57.4], np.float32)
_LOADING = threading.Lock()
_SEEN: WeakKeyDictionary[Scene, dict[int, np.ndarray]] = WeakKeyDictionary()


def installed() -> bool:
    """Tell whether the `deep` extra is installed."""
    return bool(find_spec("torch") and find_spec("transformers"))


@cache
def _backbone() -> Any:
    if not installed():
        raise ModelError(
            'This model uses DINOv2. Install the extra (pip install ".[deep]"), or segment with --effort low.'
        )
    from transformers import AutoModel
    from transformers.utils import logging

    logging.disable_progress_bar()
    source = os.environ.get("ORTHOSCRIBE_DINOV2", _NAME)
    for offline in (True, False):  # once it has been fetched, the network is never asked again
        try:
            return AutoModel.from_pretrained(source, local_files_only=offline, use_safetensors=True).eval()
        except OSError as error:
            failure = error
    raise ModelError(
        f"{source} could not be loaded. Connect once to fetch it, or set ORTHOSCRIBE_DINOV2 to a folder that holds "
        f"it. The cause: {failure}"
    )


def _spans(patches: int) -> list[slice]:
    count = max(-(-(patches - _OVERLAP) // (_WINDOW - _OVERLAP)), 1)
    length = -(-(patches + _OVERLAP * (count - 1)) // count)
    return [slice(start, start + length) for start in np.linspace(0, patches - length, count).round().astype(int)]


@operator("probability", "probability", margin=8, cost=60_000, key="DINOv2 probe", hidden=(), share=0.45)
def probe(token: Token) -> np.ndarray:
    """One patch for about four of the token's pixels each way. Teaching asks several times for each scene."""
    seen = _SEEN.setdefault(token.scene, {})
    if (patch := max(4 * token.step, 8)) not in seen:
        seen[patch] = _described(token.scene, patch)
    return seen[patch]


def _described(scene: Scene, patch: int) -> np.ndarray:
    with _LOADING:
        backbone = _backbone()
    import torch

    rows, cols = (max(round(side / patch), 1) for side in scene.valid.shape)
    rgb = cv2.merge(list(scene.picture[:3]))
    blend = cv2.INTER_AREA if rows * _PATCH < len(rgb) else cv2.INTER_CUBIC
    pixels = (cv2.resize(rgb, (cols * _PATCH, rows * _PATCH), interpolation=blend) - _MEAN) / _SPREAD
    patches = pixels.transpose(2, 0, 1).reshape(3, rows, _PATCH, cols, _PATCH)
    total, counts = np.zeros((backbone.config.hidden_size, rows, cols), np.float32), np.zeros((rows, cols), np.float32)
    for down, across in product(_spans(rows), _spans(cols)):
        part = patches[:, down, :, across]
        with torch.inference_mode():
            found = backbone(torch.tensor(part.reshape(1, 3, part.shape[1] * _PATCH, -1))).last_hidden_state
        total[:, down, across] += found[0, 1:].numpy().T.reshape(-1, *part.shape[1::2])
        counts[down, across] += 1
    return np.asarray(total / counts)
