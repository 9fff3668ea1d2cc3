"""The choice of ONNX Runtime's providers, with builds that are only pretended, so that no GPU is needed."""

import numpy as np
import onnxruntime
import pytest

from orthoscribe.pretrained import runtime
from orthoscribe.pretrained.roads import shipped_weights, tuned_network

CPU, CUDA, DIRECTML = "CPUExecutionProvider", "CUDAExecutionProvider", "DmlExecutionProvider"
RGB = np.random.default_rng(0).integers(0, 256, (32, 32, 3), np.uint8)


@pytest.mark.parametrize(
    ("available", "chosen"),
    [
        (["AzureExecutionProvider", CPU], []),
        (["CoreMLExecutionProvider", "AzureExecutionProvider", CPU], []),
        (["TensorrtExecutionProvider", CUDA, CPU], [CUDA]),
        (["MIGraphXExecutionProvider", "ROCMExecutionProvider", CPU], ["ROCMExecutionProvider"]),
        ([DIRECTML, CUDA, CPU], [CUDA, DIRECTML]),
    ],
)
def test_only_gpus_that_suit_are_chosen(available, chosen):
    assert [name for name, _ in runtime.gpu_providers(available)] == chosen


@pytest.mark.parametrize(
    ("fails_at", "gpu_runs"), [(None, 2), ("finding libraries", 0), ("loading", 0), ("running", 1)]
)
def test_a_tuned_network_uses_the_gpu_until_that_fails(monkeypatch, capfd, fails_at, gpu_runs):
    expected, runs = tuned_network(shipped_weights())(RGB), []

    class Session(onnxruntime.InferenceSession):
        def __init__(self, model, options, providers, **others):
            self.is_on_gpu = providers[0] != CPU and fails_at != "finding libraries"
            if self.is_on_gpu and fails_at == "loading":
                raise RuntimeError("no CUDA-capable device is detected")
            super().__init__(model, options, [CPU], **others)

        def get_providers(self):
            return [CUDA, CPU] if self.is_on_gpu else [CPU]

        def run(self, *arguments):
            runs.append(self.is_on_gpu)
            if self.is_on_gpu and fails_at == "running":
                raise RuntimeError("out of memory")
            return super().run(*arguments)

    monkeypatch.setattr(onnxruntime, "InferenceSession", Session)
    monkeypatch.setattr(runtime, "_prepared_gpu_providers", lambda: runtime.gpu_providers([CUDA, CPU]))
    monkeypatch.setattr(runtime, "_gpu_session", runtime._gpu_session.__wrapped__)  # so that none is left in the cache
    found = tuned_network(shipped_weights())(RGB)
    assert np.array_equal(found.likelihoods, expected.likelihoods)
    assert sum(runs) == gpu_runs
    assert capfd.readouterr() == ("", "")
