"""The click network in PyTorch, and its export."""

import io
from pathlib import Path

import numpy as np
import onnx
import torch
from distillation.unet import Merge, Residual, conv
from onnx import helper, numpy_helper
from torch import Tensor, nn
from torch.nn import functional

from orthoscribe.pretrained.clicks import CELLS, CHANNELS, FEATURES


class ClickNetwork(nn.Module):
    """A U-Net from the inputs that `orthoscribe.pretrained.clicks` makes, in batches, to (N, CELLS, CELLS) logits."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(conv(CHANNELS, 16, 1), nn.ReLU())
        self.halve = conv(CHANNELS, 32, 2, 2)
        self.cover = conv(FEATURES, 32, 1)
        self.down2 = Residual(32)
        self.down4 = nn.Sequential(conv(32, 64, 2, 2), nn.ReLU(), Residual(64))
        self.down8 = nn.Sequential(conv(64, 96, 2, 2), nn.ReLU(), Residual(96), Residual(96))
        self.up4 = Merge(96, 64, Residual(64))
        self.up2 = Merge(64, 32, conv(32, 32))
        self.up1 = Merge(32, 16, conv(16, 16))
        self.head = nn.Conv2d(16, 1, 1)
        nn.init.constant_(self.head.bias, -2.0)

    def forward(self, cells: Tensor, features: Tensor) -> Tensor:
        cells, features = cells.permute(0, 3, 1, 2), features.permute(0, 3, 1, 2)
        half = self.down2(functional.relu(self.halve(cells) + self.cover(features)))
        quarter = self.down4(half)
        half = self.up2(self.up4(self.down8(quarter), quarter), half)
        return 3 * self.head(self.up1(half, self.fine(cells)))[:, 0]


def export(network: ClickNetwork, path: Path) -> None:
    """Write the network as ONNX. It computes in float32, and its filters are stored in float16."""
    examples = torch.zeros(1, CELLS, CELLS, CHANNELS), torch.zeros(1, CELLS // 2, CELLS // 2, FEATURES)
    file = io.BytesIO()
    names = {"input_names": ["cells", "features"], "output_names": ["logits"]}
    torch.onnx.export(network.eval(), examples, file, opset_version=17, dynamo=False, **names)
    model = onnx.load_from_string(file.getvalue())
    for constant in model.graph.initializer:
        if len(constant.dims) == 4:
            name, values = constant.name, numpy_helper.to_array(constant)
            constant.CopyFrom(numpy_helper.from_array(values.astype(np.float16), f"{name}_float16"))
            model.graph.node.insert(0, helper.make_node("Cast", [constant.name], [name], to=onnx.TensorProto.FLOAT))
    onnx.save(model, path)
