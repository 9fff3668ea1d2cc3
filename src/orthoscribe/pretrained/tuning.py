"""Fine-tuning a U-Net in NumPy: by Muon (Jordan et al., 2024) for hidden filters, and Adam for all other weights."""

from collections.abc import Callable, Sequence

import numpy as np

from orthoscribe.pretrained.backpropagation import ForwardPass

_MOMENTUM, _SQUARES_MOMENTUM = 0.9, 0.99
_ADAM_RATE, _BIAS_RATE = 0.3, 0.1  # as shares of the rate


def fine_tune(
    start: Sequence[np.ndarray],
    draw: Callable[[], Sequence[np.ndarray]],
    loss_gradient: Callable[..., np.ndarray],
    *,
    steps: int,
    batch: int,
    rate: float,
    progress: Callable[[float], None] = lambda _: None,
) -> list[np.ndarray]:
    """Return the float32 weights that `start` becomes in so many steps, each on a `batch` of crops.

    `draw` gives a crop's RGB and then its labels. `loss_gradient` takes a batch's logits and labels, and gives the
    gradient by the logits. `rate` is the most by which a step changes a filter, as a share of its size.
    """
    weights = [each.astype(np.float32) for each in start]
    optimiser = _Muon(weights)
    for step in range(steps):
        rgb, *labels = map(np.stack, zip(*(draw() for _ in range(batch)), strict=True))
        run = ForwardPass(weights, rgb)
        envelope = min(20 * (step + 1) / steps, 1, (1 - step / steps) / 0.7)
        optimiser.step(run.gradients(loss_gradient(run.logits, *labels)), rate * envelope)
        progress(1 / steps)
    return weights


class _Muon:
    """Changes float32 `weights` in place. They are laid out as `ForwardPass` takes them."""

    def __init__(self, weights: Sequence[np.ndarray]) -> None:
        self._weights = weights
        # Folding in the batch norms gave each output's filter another size, so its steps are relative to that.
        self._sizes = [np.sqrt(np.mean(each**2, axis=(0, 1, 2))) if each.ndim == 4 else 1.0 for each in weights]
        self._velocities = [np.zeros_like(each) for each in weights]
        self._squares = [np.zeros_like(each) for each in weights]
        self._steps = 0

    def step(self, gradients: Sequence[np.ndarray], rate: float) -> None:
        """Move against the gradients, so that a hidden filter changes by about the share `rate` of its size."""
        self._steps += 1
        hidden = range(2, len(self._weights) - 2, 2)
        for number, (weight, size) in enumerate(zip(self._weights, self._sizes, strict=True)):
            gradient, velocity, squares = gradients[number] * size, self._velocities[number], self._squares[number]
            velocity += (1 - _MOMENTUM) * (gradient - velocity)
            if number in hidden:
                ahead = (gradient + _MOMENTUM * (velocity - gradient)).reshape(-1, weight.shape[-1])
                weight -= rate * len(ahead) ** 0.5 * size * _orthogonalised(ahead).reshape(weight.shape)
            else:
                squares += (1 - _SQUARES_MOMENTUM) * (gradient**2 - squares)
                spread = np.sqrt(squares / (1 - _SQUARES_MOMENTUM**self._steps)) + 1e-12
                weight -= rate * (_ADAM_RATE if weight.ndim == 4 else _BIAS_RATE) * size * velocity / spread


def _orthogonalised(tall: np.ndarray) -> np.ndarray:
    """Newton and Schulz's iteration, done on the small square matrix so that the tall one is multiplied only twice."""
    gram = tall.T @ tall
    scale = float(np.trace(gram)) + 1e-24
    gram /= scale
    identity = np.eye(len(gram), dtype=np.float32)
    product = identity / scale**0.5
    for _ in range(5):
        factor = 3.4445 * identity - 4.775 * gram + 2.0315 * gram @ gram
        product, gram = product @ factor, factor @ gram @ factor
    return np.asarray(tall @ product)
