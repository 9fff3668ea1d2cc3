"""The shape of the road networks."""

from orthoscribe.pretrained.unet import UNet

DIRECTIONS = 8
STRIDE = 2


class RoadNetwork(UNet):
    """The road prior's network, whose logits are for any centreline and then for each direction."""

    def __init__(self) -> None:
        super().__init__((16, 32, 56, 96), (1, 2), 1 + DIRECTIONS)
