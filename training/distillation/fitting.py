"""The training loop, and the optimisers of the teacher and of the students."""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.optim import AdamW, Optimizer

from distillation.crops import Crop, Crops
from distillation.losses import student_loss, teacher_loss
from distillation.muon import Muon
from distillation.student import Student
from distillation.teacher import Teacher

_WARM_UP_STEPS = 100
_DECAY_SHARE = 0.7  # The learning rate falls to zero over this last share of the steps.
_REPORTS = 8


@dataclass
class Run:
    """How long a network trains, and with what."""

    steps: int
    batch: int
    workers: int  # processes that cut crops; with 0, the main one does
    rate: float  # multiplies every learning rate
    compile: bool
    device: str


def load_weights(network: nn.Module, path: Path) -> None:
    """Give the network the weights in a .pt file, whichever device they were saved from."""
    network.load_state_dict(torch.load(path, map_location="cpu", weights_only=True))


def save_weights(network: nn.Module, path: Path) -> None:
    """Write the network's weights in float16."""
    state = network.state_dict()
    torch.save({name: (w.half() if w.is_floating_point() else w).cpu() for name, w in state.items()}, path)


def _fit(
    network: nn.Module, loss_of: Callable[[Crop], Tensor], optimisers: list[Optimizer], crops: Crops, run: Run
) -> None:
    def rate_factor(step: int) -> float:
        return run.rate * min((step + 1) / _WARM_UP_STEPS, 1, (1 - step / run.steps) / _DECAY_SHARE)

    on_gpu = run.device == "cuda"
    schedules = [torch.optim.lr_scheduler.LambdaLR(optimiser, rate_factor) for optimiser in optimisers]
    batches = torch.utils.data.DataLoader(crops, run.batch, num_workers=run.workers, pin_memory=on_gpu)
    if run.compile:
        loss_of = torch.compile(loss_of, dynamic=False)
    network.train()
    began = time.monotonic()
    losses = []
    for step, batch in zip(range(1, run.steps + 1), batches, strict=False):
        batch = Crop(*(part.to(run.device, non_blocking=True) for part in batch))
        batch = batch._replace(rgb=batch.rgb.contiguous(memory_format=torch.channels_last))
        # Most processors are slower in bfloat16 than in float32.
        with torch.autocast(run.device, torch.bfloat16, enabled=on_gpu):
            loss = loss_of(batch)
        network.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        for part in (*optimisers, *schedules):
            part.step()
        losses.append(loss.detach())
        if len(losses) >= run.steps / _REPORTS or step == run.steps:
            mean = torch.stack(losses).mean()
            print(f"step {step}: loss {mean:.4f}, {time.monotonic() - began:.0f} s", file=sys.stderr)
            losses.clear()


def fit_teacher(teacher: Teacher, crops: Crops, run: Run) -> None:
    """Train the teacher's decoder, and DINOv2's layers far more gently, the earliest least."""
    teacher.to(run.device, memory_format=torch.channels_last)
    decoder = [weight for name, weight in teacher.named_parameters() if not name.startswith("dino")]
    groups = [{"params": decoder, "lr": 2e-3}]
    for depth, layer in enumerate(reversed(teacher.dino.encoder.layer)):
        groups.append({"params": list(layer.parameters()), "lr": 1e-4 * 0.85**depth})
    optimiser = AdamW(groups, weight_decay=0.05, fused=run.device == "cuda")
    _fit(teacher, partial(teacher_loss, teacher), [optimiser], crops, run)


def fit_student(student: Student, teacher: Teacher, crops: Crops, run: Run) -> None:
    """Train the student to give what the teacher gives."""
    teacher.to(run.device, memory_format=torch.channels_last).eval()
    student.to(run.device, memory_format=torch.channels_last)
    hidden = student.hidden_filters()
    others = [weight for name, weight in student.named_parameters() if name not in hidden]
    optimisers = [
        Muon(hidden.values(), 0.012, weight_decay=0.03),
        AdamW(others, 0.004, weight_decay=0, fused=run.device == "cuda"),
    ]
    _fit(student, partial(student_loss, student, teacher), optimisers, crops, run)
