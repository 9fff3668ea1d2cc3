"""The road prior's network: a U-Net that never works at full resolution, which is what makes it fast."""

from torch import Tensor, nn
from torch.nn import functional

DIRECTIONS = 8
STRIDE = 2


def _conv(inputs: int, outputs: int, size: int = 3, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    # Even kernels when striding keep each coarse pixel centred on the fine ones that it covers.
    padding = dilation * (size - stride) // 2
    conv = nn.Conv2d(inputs, outputs, size, stride, padding, dilation, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs))


class Residual(nn.Module):
    def __init__(self, channels: int, dilation: int = 1) -> None:
        super().__init__()
        self.first = _conv(channels, channels)
        self.second = _conv(channels, channels, dilation=dilation)

    def forward(self, x: Tensor) -> Tensor:
        return functional.relu(x + self.second(functional.relu(self.first(x))))


class Merge(nn.Module):
    def __init__(self, coarse: int, fine: int, mix: nn.Module) -> None:
        super().__init__()
        self.narrow = _conv(coarse, fine, size=1)
        self.mix = mix

    def forward(self, coarse: Tensor, fine: Tensor) -> Tensor:
        merged = fine + functional.interpolate(self.narrow(coarse), scale_factor=2.0, mode="bilinear")
        return functional.relu(self.mix(functional.relu(merged)))


class RoadNetwork(nn.Module):
    """From (N, 3, H, W) RGB in 0..255 to (N, 1 + DIRECTIONS, H/2, W/2) logits: any centreline, then by direction."""

    def __init__(self) -> None:
        super().__init__()
        self.down2 = nn.Sequential(_conv(3, 16, 4, 2), nn.ReLU())
        self.down4 = nn.Sequential(_conv(16, 32, 4, 2), nn.ReLU(), Residual(32))
        self.down8 = nn.Sequential(_conv(32, 56, 2, 2), nn.ReLU(), Residual(56))
        self.down16 = nn.Sequential(_conv(56, 96, 2, 2), nn.ReLU(), Residual(96), Residual(96, dilation=2))
        self.up8 = Merge(96, 56, Residual(56))
        self.up4 = Merge(56, 32, _conv(32, 32))
        self.up2 = Merge(32, 16, _conv(16, 16))
        self.head = nn.Conv2d(16, 1 + DIRECTIONS, 1)
        nn.init.constant_(self.head.bias, -4.0)

    def forward(self, rgb: Tensor) -> Tensor:
        half = self.down2((rgb - 128) / 64)
        quarter = self.down4(half)
        eighth = self.down8(quarter)
        return self.head(self.up2(self.up4(self.up8(self.down16(eighth), eighth), quarter), half))
