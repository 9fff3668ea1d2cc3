"""Train the road prior and write it as ONNX.

python training/train_prior.py ROAD_SET -o src/orthoscribe/pretrained/road_prior.onnx
"""

import argparse
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import torch
from muon import Muon
from network import RoadNetwork
from prior.crops import Tile, load_tile, random_crop
from prior.refining import restored, trust
from torch import Tensor, nn
from torch.nn import functional

BATCH = 8
HELD_OUT_EVERY = 9  # these tiles stay unseen, so that the tracer can be tuned on honest predictions


def _batch(tiles: list[Tile], rng: np.random.Generator, device: str, dark_roads: float = 0.0) -> tuple[Tensor, ...]:
    crops = [random_crop(tiles, rng, dark_roads=dark_roads) for _ in range(BATCH)]
    rgb, targets, valid = (torch.from_numpy(np.stack(part)).to(device) for part in zip(*crops, strict=True))
    return rgb.permute(0, 3, 1, 2), targets, valid[:, None].float()


def _loss(network: nn.Module, rgb: Tensor, targets: Tensor, valid: Tensor) -> Tensor:
    logits = network(rgb).contiguous()
    losses = functional.binary_cross_entropy_with_logits(logits, targets, valid, reduction="none")
    return losses[:, 0].mean() + 3 * losses[:, 1:].mean()


def _export(network: nn.Module, path: Path) -> None:
    likelihoods = nn.Sequential(network, nn.Sigmoid()).eval()
    example = torch.zeros(1, 3, 64, 64, device=next(network.parameters()).device)
    axes = {name: {2: f"{name}_rows", 3: f"{name}_cols"} for name in ("rgb", "likelihoods")}
    torch.onnx.export(
        likelihoods, example, path, input_names=["rgb"], output_names=["likelihoods"], dynamic_axes=axes, dynamo=False
    )


def train(folder: Path, output: Path, steps: int, seed: int, first_stage: Path | None) -> None:
    """One stage: from nothing, or on from the `first_stage`, favouring the tiles whose labels that agrees with."""
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    images = sorted((folder / "images").iterdir())
    tiles = [load_tile(image, next((folder / "labels").glob(f"{image.stem}.*"))) for image in images]
    network = (
        restored(first_stage, torch.cat([_batch(tiles, rng, device)[0] for _ in range(12)]))
        if first_stage
        else RoadNetwork()
    )
    if first_stage:
        for tile in tiles:
            tile.trust = trust(network, tile)
    held_out = [_batch(tiles[::HELD_OUT_EVERY], rng, device) for _ in range(24)]
    del tiles[::HELD_OUT_EVERY]

    network.to(device, memory_format=torch.channels_last)
    hidden = network.hidden_filters()
    others = [w for name, w in network.named_parameters() if name not in hidden]
    rate, dark_roads = (0.007, 0.04) if first_stage else (0.01, 0.0)
    optimisers = [Muon(hidden.values(), rate, weight_decay=0.03), torch.optim.AdamW(others, 0.4 * rate, weight_decay=0)]
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: min((step + 1) / 100, 1, (1 - step / steps) / 0.7))
        for optimiser in optimisers
    ]
    began = time.monotonic()
    for step in range(1, steps + 1):
        network.train().zero_grad()
        _loss(network, *_batch(tiles, rng, device, dark_roads)).backward()
        for part in (*optimisers, *schedules):
            part.step()
        if step % 1000 == 0 or step in (1, steps):
            with torch.no_grad():
                loss = np.mean([_loss(network.eval(), *batch).item() for batch in held_out])
            print(f"step {step}: held-out loss {loss:.4f}, {time.monotonic() - began:.0f} s", file=sys.stderr)
            _export(network, output)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="holds images/ and labels/ with the same stems")
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--steps", type=int, default=30000, help="of each stage")
    parser.add_argument("--refine", type=Path, help="a first stage's ONNX file: run the second stage alone")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    cv2.setNumThreads(1)
    if not options.refine:
        train(options.folder, options.output, options.steps, options.seed, None)
    train(options.folder, options.output, options.steps, options.seed + 1, options.refine or options.output)
