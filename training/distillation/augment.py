"""Random changes that make a photo look as if another camera had taken it on another day."""

import torch
from torch import Tensor
from torch.nn import functional


def _uniform(rgb: Tensor, low: float, high: float) -> Tensor:
    return torch.empty(len(rgb), 1, 1, 1, device=rgb.device).uniform_(low, high)


def _normal(rgb: Tensor, spread: float, bands: int = 1) -> Tensor:
    return spread * torch.randn(len(rgb), bands, 1, 1, device=rgb.device)


def _sometimes(rgb: Tensor, chance: float, changed: Tensor) -> Tensor:
    return torch.where(_uniform(rgb, 0, 1) < chance, changed, rgb)


def _smooth_noise(rgb: Tensor, cells: int) -> Tensor:
    noise = torch.randn(len(rgb), 1, cells, cells, device=rgb.device)
    return functional.interpolate(noise, size=rgb.shape[2:], mode="bicubic")


def _add_shadows(rgb: Tensor) -> Tensor:
    blobs = _smooth_noise(rgb, 7) + 0.6 * _smooth_noise(rgb, 24)
    shadow = torch.sigmoid(12 * (blobs - _uniform(rgb, 0.3, 1.3)))
    blue = torch.tensor([-1.0, -0.2, 1.4], device=rgb.device).view(3, 1, 1) * _uniform(rgb, 0, 0.22)
    shaded = rgb * _uniform(rgb, 0.35, 0.7) * (1 + blue)
    return torch.lerp(rgb, shaded, shadow.to(rgb.dtype))


def _change_colours(rgb: Tensor, strength: float) -> Tensor:
    grey = (rgb * torch.softmax(_normal(rgb, 0.5 * strength, bands=3), 1)).sum(1, keepdim=True)
    saturated = grey + (rgb - grey) * _normal(rgb, 0.38 * strength).exp()
    tinted = saturated * _normal(rgb, 0.07 * strength, bands=3).exp()
    return _sometimes(tinted, 0.12 * strength, grey)


def _change_tones(rgb: Tensor, strength: float) -> Tensor:
    gamma = _normal(rgb, 0.22 * strength).exp()
    contrast = _normal(rgb, 0.22 * strength).exp()
    rgb = rgb.clamp(1e-3, 1) ** gamma
    mean = rgb.mean((1, 2, 3), keepdim=True)
    return (rgb - mean) * contrast + mean + _normal(rgb, 0.05 * strength)


def augment(rgb: Tensor, strength: float = 1.0) -> Tensor:
    """Return (N, 3, H, W) photos in 0..1 shadowed, grey or tinted, hazy or hard, blurred or sharpened, and noisy.

    Each photo is changed in its own way. `strength` scales the changes of colour and tone.
    """
    rgb = _sometimes(rgb, 0.3, _add_shadows(rgb))
    rgb = _change_tones(_change_colours(rgb, strength), strength)
    blurred = functional.avg_pool2d(rgb, 3, 1, 1, count_include_pad=False)
    rgb = _sometimes(rgb, 0.4, torch.lerp(rgb, blurred, _uniform(rgb, -0.8, 1)))
    rgb = _sometimes(rgb, 0.2, rgb + torch.randn_like(rgb[:, :1]) * _uniform(rgb, 0, 0.03))
    return rgb.clamp(0, 1)
