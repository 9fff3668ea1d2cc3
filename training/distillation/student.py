"""The two small networks that learn from the teacher."""

from torch import Tensor, nn
from torch.nn import functional

from distillation.augment import augment
from distillation.unet import COVER_SHAPE, ROADS_SHAPE, UNet

TEACHER_CHANNELS = 384
_SHAPES = {
    "roads": ROADS_SHAPE,
    "cover": COVER_SHAPE,
}


class Student(UNet):
    """The U-Net for the task "roads" or "cover", with a second head that mimics the teacher's features in training.

    The logits for roads are any centreline and then each direction. Those for cover are the CLASSES, then a
    building's outline, then a tree's stem.
    """

    def __init__(self, task: str) -> None:
        widths, depths, outputs = _SHAPES[task]
        super().__init__(widths, depths, outputs)
        self.task = task
        self.mimic = nn.Conv2d(widths[2], TEACHER_CHANNELS, 1)

    def view_of(self, rgb: Tensor) -> Tensor:
        """Return a batch of the teacher's crops, in 0..1, as this network trains on it: smaller, augmented, 0..255."""
        if self.task == "roads":
            smaller = functional.avg_pool2d(rgb, 2)
        else:
            smaller = functional.interpolate(rgb, size=320, mode="bilinear", antialias=True)
        return 255 * augment(smaller)
