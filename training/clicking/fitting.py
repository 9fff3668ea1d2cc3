"""The training loop. Each answer of the network earns its episode the next click, so no pass is spent on simulating."""

import sys
import time
from collections import deque
from collections.abc import Iterator

import numpy as np
import torch
from distillation.muon import Muon
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from clicking.episodes import Episode
from clicking.network import ClickNetwork

_BATCH = 32
_CORRECTED = 19  # at most, of a batch. The others are first clicks
_REPORT_EVERY = 100


def _loss(logits: Tensor, target: Tensor) -> Tensor:
    """Cross-entropy, which counts for more on a small object, and a soft IoU."""
    probability, area = logits.sigmoid(), target.sum((1, 2))
    shared = (probability * target).sum((1, 2))
    iou = shared / (probability.sum((1, 2)) + area - shared)
    entropy = functional.binary_cross_entropy_with_logits(logits, target, reduction="none").sum((1, 2))
    return (entropy / (area + 50) + 1 - iou).mean()


def fit(network: ClickNetwork, fresh: Iterator[Episode], steps: int, random: Generator) -> None:
    """Train the network in place."""
    network.train().to(memory_format=torch.channels_last)
    filters = [each for each in network.parameters() if each.ndim == 4 and len(each) > 1]
    others = [each for each in network.parameters() if each.ndim < 4 or len(each) == 1]
    optimizers = {Muon(filters, 0, 0.04, 0.9): 0.02, torch.optim.AdamW(others, weight_decay=0, fused=True): 0.004}
    waiting: deque[Episode] = deque(maxlen=600)
    losses = []
    for step in range(steps):
        # A corrected episode waits some steps, or the network would just remember its answer.
        batch = [waiting.popleft() for _ in range(min(_CORRECTED, len(waiting) // 12))]
        batch += [next(fresh) for _ in range(_BATCH - len(batch))]
        parts = ((each.network_input(), each.appearance.features, each.target) for each in batch)
        cells, features, target = (torch.from_numpy(np.stack(part)) for part in zip(*parts, strict=True))
        with torch.autocast("cpu", torch.bfloat16):
            logits = network(cells.bfloat16(), features.bfloat16()).float()
        loss = _loss(logits, target)
        loss.backward()
        for optimizer, peak in optimizers.items():
            optimizer.param_groups[0]["lr"] = peak * min((step + 1) / 30, 1, 1.4 * (1 - step / steps))
            with torch.autocast("cpu", torch.bfloat16):  # for the products in Muon
                optimizer.step()
            optimizer.zero_grad()
        answers = logits.detach().sigmoid().numpy()
        waiting.extend(each for each, answer in zip(batch, answers, strict=True) if each.correct(answer, random))
        losses.append(loss.item())
        if (step + 1) % _REPORT_EVERY == 0:
            recent = np.mean(losses[-_REPORT_EVERY:])
            print(f"step {step + 1}: loss {recent:.3f}, {time.process_time():.0f} CPU-s", file=sys.stderr)
