"""Loading a network that ships with the package into ONNX Runtime, on the CPU or a GPU."""

import os
import pickle
import threading
from collections.abc import Collection, Sequence
from contextlib import redirect_stdout, suppress
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

import numpy as np

# In order of preference, with their options. By default CUDA rounds to TF32, and times every algorithm at each change
# of size. TensorRT and MIGraphX are left out because they compile anew for each size.
_GPU_PROVIDERS: dict[str, dict[str, str]] = {
    "CUDAExecutionProvider": {"use_tf32": "0", "cudnn_conv_algo_search": "HEURISTIC"},
    "ROCMExecutionProvider": {},
    "DmlExecutionProvider": {},
}
_GPU_IN_USE = threading.Lock()  # DirectML allows one call at a time
_FATAL = 4  # a level of logging


def gpu_providers(available: Collection[str]) -> list[tuple[str, dict[str, str]]]:
    """Return those of a build's providers that suit the networks, the best first, each with its options."""
    return [(name, options) for name, options in _GPU_PROVIDERS.items() if name in available]


@cache
def session(name: str) -> Any:
    """Return the network in NAME.onnx. It runs on one thread, and any number of threads may call it at once."""
    return _load(name, [], [])  # CUDA has no convolution in int8, and the click network is too small to gain


def session_with(name: str, weights: Sequence[np.ndarray]) -> Any:
    """Return a `session` of a float graph whose file leaves out these weights. It uses a GPU if one works."""
    return _gpu_session(name, pickle.dumps(weights)) if _prepared_gpu_providers() else _load(name, weights, [])


@lru_cache(4)  # setting a GPU up takes longer than a window does
def _gpu_session(name: str, pickled_weights: bytes) -> Any:
    weights = pickle.loads(pickled_weights)
    on_cpu = _load(name, weights, [])
    with _GPU_IN_USE, suppress(Exception):  # ONNX Runtime's errors have no other base
        on_gpu = _load(name, weights, _prepared_gpu_providers())
        if on_gpu.get_providers() != on_cpu.get_providers():  # it leaves out those that it cannot load
            return _GpuFirst(on_gpu, on_cpu)
    return on_cpu


class _GpuFirst:
    """A session that goes on with the CPU once the GPU has failed, as when it lacks a library or runs out of memory."""

    def __init__(self, on_gpu: Any, on_cpu: Any) -> None:
        self._on_gpu, self._on_cpu = on_gpu, on_cpu

    def run(self, outputs: list[str] | None, inputs: dict[str, np.ndarray]) -> Any:
        with _GPU_IN_USE:
            if self._on_gpu:
                with suppress(Exception):
                    return self._on_gpu.run(outputs, inputs)
                self._on_gpu = None
        return self._on_cpu.run(outputs, inputs)


def _onnxruntime() -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # importing it is enough to start its telemetry
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime


@cache
def _prepared_gpu_providers() -> list[tuple[str, dict[str, str]]]:
    onnxruntime = _onnxruntime()
    if providers := gpu_providers(onnxruntime.get_available_providers()):
        onnxruntime.set_default_logger_severity(_FATAL)
        with _GPU_IN_USE, redirect_stdout(None), suppress(AttributeError):  # it is new in 1.21
            onnxruntime.preload_dlls()  # finds the CUDA libraries that pip installed, and prints those that it misses
    return providers


def _load(name: str, weights: Sequence[np.ndarray], gpus: list[tuple[str, dict[str, str]]]) -> Any:
    onnxruntime = _onnxruntime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # windows are too small to share out, and idle workers spin
    options.enable_mem_pattern = False  # it would hold a window's worth of memory for each size of window
    # Workers have the allocator keep what is freed, and an arena would hold as much again beside that.
    options.enable_cpu_mem_arena = "MALLOC_TRIM_THRESHOLD_" not in os.environ
    values = [onnxruntime.OrtValue.ortvalue_from_numpy(np.ascontiguousarray(each)) for each in weights]
    options.add_external_initializers([f"weight_{number}" for number in range(len(values))], values)
    model = (files(__package__) / f"{name}.onnx").read_bytes()
    return onnxruntime.InferenceSession(model, options, [*gpus, "CPUExecutionProvider"], enable_fallback=False)


@cache
def weights_of(name: str) -> list[np.ndarray]:
    """Return the float16 weights in NAME.npz, which NAME.onnx leaves out, as `ForwardPass` lays them out."""
    with (files(__package__) / f"{name}.npz").open("rb") as file:
        return list(np.load(file).values())
