"""Rounding a layer's weights so that their errors cancel on real inputs (GPTQ; Frantar and others, 2023)."""

import torch
from torch import Tensor

# Processors without VNNI add two products of a uint8 and a weight in 16 bits, and 2 * 255 * 64 still fits.
LARGEST_WEIGHT = 64
_SMALLEST_STEP = 1e-4  # With less, the bias of a filter that has died would not fit in 32 bits.
_DAMPING = 0.01


def round_weights(weights: Tensor, inputs: Tensor) -> tuple[Tensor, Tensor]:
    """Return (outputs, K) whole numbers within ±LARGEST_WEIGHT, and the (outputs,) steps that they count.

    `weights` is (outputs, K), and `inputs` is (samples, K) of what they multiply. Each column's error is made up for
    by the columns that are not yet rounded. The error in the mean is left for the bias to take.
    """
    steps = (weights.abs().amax(1) / LARGEST_WEIGHT).clamp(min=_SMALLEST_STEP)
    covariance = torch.cov(inputs.T).double()
    covariance.diagonal().add_(_DAMPING * covariance.diagonal().mean() + 1e-12)
    order = covariance.diagonal().argsort(descending=True, stable=True)
    factor = torch.linalg.cholesky(torch.linalg.inv(covariance[order][:, order]), upper=True).float()
    columns = (weights / steps[:, None]).T[order]
    for k, column in enumerate(columns):
        rounded = column.round().clamp(-LARGEST_WEIGHT, LARGEST_WEIGHT)
        columns[k + 1 :].addr_(factor[k, k + 1 :], (rounded - column) / factor[k, k])
        columns[k] = rounded
    return columns[order.argsort()].T, steps
