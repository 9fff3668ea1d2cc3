"""Loading a network that ships with the package into ONNX Runtime."""

import os
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np


@cache
def session(name: str) -> Any:
    """Return the network in NAME.onnx. It runs on one thread, and any number of threads may call it at once."""
    return session_with(name, [])


def session_with(name: str, weights: Sequence[np.ndarray]) -> Any:
    """Return a new `session` of a graph whose file leaves out these weights."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # importing it is enough to start its telemetry
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # windows are too small to share out, and idle workers spin
    options.enable_mem_pattern = False  # it would hold a window's worth of memory for each size of window
    values = [onnxruntime.OrtValue.ortvalue_from_numpy(np.ascontiguousarray(each)) for each in weights]
    options.add_external_initializers([f"weight_{number}" for number in range(len(values))], values)
    model = (files(__package__) / f"{name}.onnx").read_bytes()
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


@cache
def weights_of(name: str) -> list[np.ndarray]:
    """Return the float16 weights in NAME.npz, which NAME.onnx leaves out, as `ForwardPass` lays them out."""
    with (files(__package__) / f"{name}.npz").open("rb") as file:
        return list(np.load(file).values())
