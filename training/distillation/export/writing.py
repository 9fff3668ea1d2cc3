"""A student as an ONNX file.

Its input `rgb` is uint8 (1, H, W, 3), with H and W multiples of 16. Its outputs are float32: `likelihoods` is
(1, H/2, W/2, outputs), and `quarter` is (1, H/4, W/4, channels). The road network also gives `eighth`, which is
(1, H/8, W/8, channels).
"""

from itertools import islice
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from distillation.corpus import CLASSES, LabelledSet
from distillation.crops import Crops
from distillation.export.graph import Graph
from distillation.export.quantise import Quantiser
from distillation.student import Student
from distillation.unet import Merge, Residual, UNet
from orthoscribe.pretrained.backpropagation import RGB_CENTRE, RGB_SPREAD

STORAGES = ("int8", "float16", "float32", "tunable")


class _FloatWriter:
    """Writes a U-Net's layers into a graph that computes in float32, with the filters stored as `storage`."""

    def __init__(self, graph: Graph, network: UNet, storage: str) -> None:
        self.graph = graph
        self.network = network
        self.storage = storage

    def decode(self) -> tuple[str, ...]:
        """Return the names of the logits and of the features at a quarter and an eighth, with channels last."""
        network, add = self.network, self.graph.add
        rgb = add("Cast", add("Transpose", "rgb", perm=[0, 3, 1, 2]), to=onnx.TensorProto.FLOAT)
        half = self._layer(network.down2, add("Div", add("Sub", rgb, np.float32(RGB_CENTRE)), np.float32(RGB_SPREAD)))
        quarter = self._layer(network.down4, half)
        eighth = self._layer(network.down8, quarter)
        eighth = self._merge(network.up8, self._layer(network.down16, eighth), eighth)
        quarter = self._merge(network.up4, eighth, quarter)
        logits = self._conv(network.head, self._merge(network.up2, quarter, half))
        return tuple(add("Transpose", each, perm=[0, 2, 3, 1]) for each in (logits, quarter, eighth))

    def _layer(self, layer: nn.Module, x: str) -> str:
        if isinstance(layer, nn.ReLU):
            return self.graph.add("Relu", x)
        if isinstance(layer, Residual):
            hidden = self.graph.add("Relu", self._layer(layer.first, x))
            return self.graph.add("Relu", self.graph.add("Add", x, self._layer(layer.second, hidden)))
        if isinstance(layer[0], nn.Conv2d):
            return self._conv(nn.utils.fuse_conv_bn_eval(*layer), x)
        for part in layer:
            x = self._layer(part, x)
        return x

    def _merge(self, merge: Merge, coarse: str, fine: str) -> str:
        add = self.graph.add
        enlarged = add("Resize", self._layer(merge.narrow, coarse), "", np.float32([1, 1, 2, 2]), mode="linear")
        return add("Relu", self._layer(merge.mix, add("Relu", add("Add", fine, enlarged))))

    def _conv(self, conv: nn.Conv2d, x: str) -> str:
        add = self.graph.add
        filters, bias = conv.weight.detach().numpy(), conv.bias.detach().numpy()
        if self.storage == "tunable":
            halved = (np.ascontiguousarray(each, np.float16) for each in (filters.transpose(2, 3, 1, 0), bias))
            filters, bias = (add("Cast", self.graph.weight_apart(each), to=onnx.TensorProto.FLOAT) for each in halved)
            filters = add("Transpose", filters, perm=[3, 2, 0, 1])
        else:
            filters = add("Cast", filters.astype(self.storage), to=onnx.TensorProto.FLOAT)
        return add("Conv", x, filters, bias, strides=conv.stride, dilations=conv.dilation, pads=conv.padding * 2)


def _cover_likelihoods(graph: Graph, logits: str) -> str:
    """Add a softmax of the classes and a sigmoid of the rest, as one division: Softmax is slow on so short an axis."""
    classes, outputs = len(CLASSES), len(CLASSES) + 2
    rivals = np.eye(outputs, dtype=np.float32)
    rivals[:classes, :classes] = 1
    ones = np.zeros(outputs, np.float32)
    ones[classes:] = 1
    odds = graph.add("Exp", graph.add("Clip", logits, np.float32(-60), np.float32(60)))
    return graph.add("Div", odds, graph.linear(odds, rivals, ones))


def calibration_photos(student: Student, corpus: list[LabelledSet], count: int, seed: int) -> Tensor:
    """Return (count, 3, H, W) photos in 0..255, like those that the student trained on."""
    crops = islice(Crops(corpus, student.task, seed), count)
    return torch.cat([student.view_of(crop.rgb[None] / 255).round() for crop in crops])


@torch.no_grad()
def export(student: Student, path: Path, storage: str, photos: Tensor | None = None) -> None:
    """Write the student in one of the STORAGES. "int8" is calibrated on `photos`, which the others do not need.

    "tunable" leaves the weights out of the graph, and writes them beside it as an .npz that `ForwardPass` can take.
    """
    student.eval()
    graph = Graph()
    writer = Quantiser(graph, student, photos) if storage == "int8" else _FloatWriter(graph, student, storage)
    logits, quarter, eighth = writer.decode()
    likelihoods = _cover_likelihoods(graph, logits) if student.task == "cover" else graph.add("Sigmoid", logits)
    graph.output("likelihoods", likelihoods, student.head.out_channels)
    graph.output("quarter", quarter, student.up2.narrow[0].in_channels)
    if student.task == "roads":
        graph.output("eighth", eighth, student.up4.narrow[0].in_channels)
    onnx.save(graph.model(student.task), path)
    if graph.kept_apart:
        np.savez_compressed(path.with_suffix(".npz"), **graph.kept_apart)
