"""A U-Net that never works at full resolution, which is what makes it fast. It needs PyTorch."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from orthoscribe.pretrained.backpropagation import RGB_CENTRE, RGB_SPREAD

COVER_SHAPE = (16, 48, 96, 160), (2, 3), 8  # the arguments that make the cover network
ROADS_SHAPE = (16, 32, 64, 128), (2, 3), 9  # and the road network


def conv(inputs: int, outputs: int, size: int = 3, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    """Return a convolution followed by its batch norm."""
    # Even kernels when striding keep each coarse pixel centred on the fine ones that it covers.
    padding = dilation * (size - stride) // 2
    convolution = nn.Conv2d(inputs, outputs, size, stride, padding, dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


class Residual(nn.Module):
    """Two convolutions whose result is added to their input."""

    def __init__(self, channels: int, dilation: int = 1) -> None:
        super().__init__()
        self.first = conv(channels, channels)
        self.second = conv(channels, channels, dilation=dilation)

    def forward(self, x: Tensor) -> Tensor:
        return functional.relu(x + self.second(functional.relu(self.first(x))))


class Merge(nn.Module):
    """A step of the decoder, which doubles the size of coarse features and mixes them with fine ones."""

    def __init__(self, coarse: int, fine: int, mix: nn.Module) -> None:
        super().__init__()
        self.narrow = conv(coarse, fine, size=1)
        self.mix = mix

    def forward(self, coarse: Tensor, fine: Tensor) -> Tensor:
        coarse = self.narrow(coarse)
        with torch.autocast(coarse.device.type, enabled=False):  # It would upsample in float32.
            coarse = functional.interpolate(coarse, scale_factor=2.0, mode="bilinear")
        return functional.relu(self.mix(functional.relu(fine + coarse)))


class UNet(nn.Module):
    """A network from (N, 3, H, W) RGB in 0..255, with H and W multiples of 16, to (N, outputs, H/2, W/2) logits.

    `widths` are the channels at 1/2, 1/4, 1/8 and 1/16 of the resolution, and `depths` are the numbers of residual
    blocks in the encoder at the last two.
    """

    def __init__(self, widths: tuple[int, int, int, int], depths: tuple[int, int], outputs: int) -> None:
        super().__init__()
        half, quarter, eighth, sixteenth = widths
        self.down2 = nn.Sequential(conv(3, half, 4, 2), nn.ReLU())
        self.down4 = nn.Sequential(conv(half, quarter, 4, 2), nn.ReLU(), Residual(quarter))
        self.down8 = nn.Sequential(conv(quarter, eighth, 2, 2), nn.ReLU())
        self.down8.extend(Residual(eighth) for _ in range(depths[0]))
        self.down16 = nn.Sequential(conv(eighth, sixteenth, 2, 2), nn.ReLU())
        self.down16.extend(Residual(sixteenth, dilation=1 + k % 2) for k in range(depths[1]))
        self.up8 = Merge(sixteenth, eighth, Residual(eighth))
        self.up4 = Merge(eighth, quarter, conv(quarter, quarter))
        self.up2 = Merge(quarter, half, conv(half, half))
        self.head = nn.Conv2d(half, outputs, 1)
        assert self.head.bias is not None
        nn.init.constant_(self.head.bias, -4.0)

    def decode(self, rgb: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the logits, and the decoder's features at a quarter and at an eighth of the resolution."""
        half = self.down2((rgb - RGB_CENTRE) / RGB_SPREAD)
        quarter = self.down4(half)
        eighth = self.down8(quarter)
        eighth = self.up8(self.down16(eighth), eighth)
        quarter = self.up4(eighth, quarter)
        return self.head(self.up2(quarter, half)), quarter, eighth

    def forward(self, rgb: Tensor) -> Tensor:
        return self.decode(rgb)[0]

    def hidden_filters(self) -> dict[str, Tensor]:
        """Return by name the weights that Muon trains: those of every convolution but the first and the heads."""
        hidden = ("down4", "down8", "down16", "up")
        return {name: w for name, w in self.named_parameters() if w.ndim == 4 and name.startswith(hidden)}
