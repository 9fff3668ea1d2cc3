"""The teacher: DINOv2 (Oquab and others, 2023) with a decoder for roads and for cover."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from distillation.corpus import CLASSES
from distillation.unet import Merge, Residual, conv
from orthoscribe.pretrained.roads import DIRECTIONS

_TAPS = 4  # how many of DINOv2's layers, evenly spaced, the decoder reads


class Teacher(nn.Module):
    """A network on the DINOv2 that `dino` names, which is a model of Hugging Face's or a folder that holds one."""

    def __init__(self, dino: str) -> None:
        from transformers import Dinov2Model  # The export stage runs without it.

        super().__init__()
        self.dino = Dinov2Model.from_pretrained(dino, drop_path_rate=0.08).requires_grad_(False)
        self.dino.encoder.requires_grad_(True)
        self.down2 = nn.Sequential(conv(3, 24, 4, 2), nn.ReLU())
        self.down4 = nn.Sequential(conv(24, 64, 4, 2), nn.ReLU(), Residual(64))
        self.tokens = nn.Sequential(conv(_TAPS * self.dino.config.hidden_size, 192, 1), nn.ReLU(), Residual(192))
        self.mix8 = Residual(192)
        self.up4 = Merge(192, 64, Residual(64))
        self.up2 = Merge(64, 24, conv(24, 24))
        self.roads = nn.Conv2d(64, 1 + DIRECTIONS, 1)
        self.cover = nn.Conv2d(24, len(CLASSES) + 2, 1)
        nn.init.constant_(self.roads.bias, -4.0)
        nn.init.constant_(self.cover.bias, -3.0)
        self.register_buffer("mean", torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1))

    def _patch_features(self, x: Tensor) -> list[Tensor]:
        layers = self.dino(x, output_hidden_states=True).hidden_states[1:]
        spacing = len(layers) // _TAPS
        rows = x.shape[2] // self.dino.config.patch_size
        patches = [self.dino.layernorm(tokens)[:, 1:] for tokens in layers[spacing - 1 :: spacing]]
        return [tokens.unflatten(1, (rows, -1)).permute(0, 3, 1, 2) for tokens in patches]

    def forward(self, rgb: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the logits of roads at 1/4 and of cover at 1/2, and the features at 1/14 that students mimic.

        `rgb` is (N, 3, H, W) in 0..1, with H and W multiples of 56.
        """
        x = (rgb - self.mean) / 0.226
        features = self._patch_features(x)
        half = self.down2(x)
        size = x.shape[2] // 8, x.shape[3] // 8
        eighth = self.mix8(functional.interpolate(self.tokens(torch.cat(features, 1)), size=size, mode="bilinear"))
        quarter = self.up4(eighth, self.down4(half))
        return self.roads(quarter), self.cover(self.up2(quarter, half)), features[2]
