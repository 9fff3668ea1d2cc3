"""What the teacher and the students minimise on a batch of crops."""

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.functional import binary_cross_entropy_with_logits

from distillation.augment import augment
from distillation.corpus import BUILDING, CLASSES, TREE
from distillation.crops import Crop
from distillation.student import Student
from distillation.teacher import Teacher


def _impossible(classes: Tensor) -> Tensor:
    """Return (N, len(CLASSES), rows, cols), which is true where the label rules the class out."""
    bits = 1 << torch.arange(len(CLASSES), device=classes.device, dtype=torch.uint8)
    return (classes[:, None] & bits.view(-1, 1, 1)) == 0


def _road_loss(logits: Tensor, targets: Tensor, known: Tensor) -> Tensor:
    losses = binary_cross_entropy_with_logits(logits.float(), targets, reduction="none") * known
    return 10 * (losses[:, 0].mean() + 3 * losses[:, 1:].mean())


def _class_loss(logits: Tensor, classes: Tensor) -> Tensor:
    """Return minus the log of the probability of all the classes that the label allows."""
    allowed = logits.log_softmax(1).masked_fill(_impossible(classes), -30)
    return -(allowed.logsumexp(1) * (classes > 0)).mean()


def _outline_loss(logits: Tensor, batch: Crop) -> Tensor:
    building = (batch.classes[:, None] == BUILDING).float()
    outline = functional.max_pool2d(building, 3, 1, 1) * functional.max_pool2d(1 - building, 3, 1, 1)
    return (binary_cross_entropy_with_logits(logits, outline, reduction="none") * batch.has_outlines).mean()


def _stem_loss(logits: Tensor, batch: Crop) -> Tensor:
    losses = binary_cross_entropy_with_logits(logits, (batch.stems - 1.0).clamp(min=0) / 254, reduction="none")
    # Few sets mark stems, but none stands on what is known to be no tree.
    known = (batch.stems > 0) | ((batch.classes & TREE) == 0)
    return (losses * known).mean()


def _mimic_loss(student: Student, eighth: Tensor, features: Tensor) -> Tensor:
    """Return the cosine distance between the teacher's features and the student's guess at them."""
    centred = (features - features.mean((0, 2, 3), keepdim=True)).permute(0, 2, 3, 1).float()
    target = functional.layer_norm(centred, centred.shape[-1:])
    guess = student.mimic(functional.interpolate(eighth, size=features.shape[2:], mode="bilinear"))
    return 1 - functional.cosine_similarity(guess.permute(0, 2, 3, 1).float(), target, dim=-1).mean()


def teacher_loss(teacher: Teacher, batch: Crop) -> Tensor:
    """Return the loss against the labels, each kind of which counts only where it is known."""
    roads, cover, _ = teacher(augment(batch.rgb / 255, strength=0.8))
    cover = cover.float()
    return (
        _road_loss(roads, batch.ridges / 255, batch.roads_known)
        + _class_loss(cover[:, :-2], batch.classes)
        + _outline_loss(cover[:, -2:-1], batch)
        + 3 * _stem_loss(cover[:, -1], batch)
    )


def student_loss(student: Student, teacher: Teacher, batch: Crop) -> Tensor:
    """Return the loss against the teacher, which sees a sharper and unchanged photo, and is corrected by the labels."""
    rgb = batch.rgb / 255
    with torch.no_grad():
        roads, cover, features = teacher(rgb)
    logits, _, eighth = student.decode(student.view_of(rgb))
    mimicry = _mimic_loss(student, eighth, features)
    has_data = batch.classes > 0
    if student.task == "roads":
        targets = torch.lerp(roads.float().sigmoid(), batch.ridges / 255, 0.4 * batch.roads_known.float())
        return _road_loss(logits, targets, has_data[:, None, ::2, ::2]) + 0.1 * mimicry

    logits = functional.interpolate(logits.float(), size=cover.shape[2:], mode="bilinear")
    belief = cover[:, :-2].float()
    corrected = belief - 6 * _impossible(batch.classes)
    targets = (belief.softmax(1) + corrected.softmax(1)) / 2
    classes = (functional.cross_entropy(logits[:, :-2], targets, reduction="none") * has_data).mean()
    outlines_and_stems = binary_cross_entropy_with_logits(logits[:, -2:], cover[:, -2:].float().sigmoid())
    return classes + 5 * outlines_and_stems + 0.7 * mimicry
