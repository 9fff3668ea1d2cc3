"""What the second stage of training takes from the first: its weights, and its opinion of each tile's labels."""

from pathlib import Path

import cv2
import numpy as np
import onnx
import torch
from network import STRIDE, RoadNetwork
from torch import Tensor, nn

from prior.crops import Tile

_FILTER_NORM = 1.5  # near where Muon's steps and the weight decay balance


@torch.no_grad()
def restored(path: Path, rgb: Tensor) -> RoadNetwork:
    """The exported network, with the batch norms that export folded away measured anew on `rgb`."""
    graph = onnx.load(path).graph
    stored = {tensor.name: torch.tensor(onnx.numpy_helper.to_array(tensor)) for tensor in graph.initializer}
    folded = iter([[stored[name] for name in node.input[1:]] for node in graph.node if node.op_type == "Conv"])
    network = RoadNetwork().eval()

    def unfold(pair: nn.Module, inputs: tuple[Tensor]) -> None:
        (conv, norm), (weight, bias) = pair.children(), next(folded)
        gains = weight.flatten(1).norm(dim=1) / _FILTER_NORM + 1e-12
        conv.weight.copy_(weight / gains[:, None, None, None])
        variance, mean = torch.var_mean(conv(inputs[0]), dim=(0, 2, 3))
        norm.running_mean, norm.running_var = mean, variance
        norm.weight.copy_(gains * (variance + norm.eps).sqrt())
        norm.bias.copy_(gains * mean + bias)

    pairs = [part for part in network.modules() if isinstance(part, nn.Sequential) and isinstance(part[0], nn.Conv2d)]
    hooks = [pair.register_forward_pre_hook(unfold) for pair in pairs]
    network(rgb.cpu())
    for hook in hooks:
        hook.remove()
    network.head.weight.data, network.head.bias.data = next(folded)
    return network


@torch.no_grad()
def trust(network: RoadNetwork, tile: Tile) -> float:
    """Near 0 where many roads that the network sees have no label, or the labels lie beside the roads."""
    rows, cols = np.array(tile.pixels.shape[:2]) // 16 * 16
    pixels = tile.pixels[:rows, :cols]
    seen = network(torch.from_numpy(pixels[None, ..., :3]).permute(0, 3, 1, 2).float())[0, 0].sigmoid().numpy()
    seen *= (seen > 0.15) & (pixels[::STRIDE, ::STRIDE, 3] > 0)
    labelled = np.zeros(seen.shape, np.uint8)
    cv2.polylines(labelled, list(np.rint(tile.segments / STRIDE - 0.5).astype(np.int32)), False, 1)
    precision = seen[cv2.dilate(labelled, np.ones((7, 7), np.uint8)) > 0].sum() / max(seen.sum(), 1)
    recall = (cv2.dilate(seen, np.ones((3, 3), np.uint8))[labelled > 0] > 0.25).mean()
    return float(precision**6 * recall**2) + 1e-6
