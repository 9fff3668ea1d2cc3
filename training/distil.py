"""Fine-tune DINOv2 on every labelled set at once, then distil it into networks that are quick on a CPU.

    python training/distil.py teacher CORPUS -o teacher.pt
    python training/distil.py cover   CORPUS -o cover.pt --teacher teacher.pt
    python training/distil.py roads   CORPUS -o roads.pt --teacher teacher.pt
    python training/distil.py export  CORPUS -o cover.onnx --weights cover.pt
    python training/distil.py export  CORPUS -o cover_tunable.onnx --weights cover.pt --storage tunable
    python training/distil.py export  CORPUS -o roads.onnx --weights roads.pt --task roads
    python training/distil.py export  CORPUS -o roads_tunable.onnx --weights roads.pt --task roads --storage tunable

docs/cover-network.md describes the corpus and the method.
"""

import argparse
from pathlib import Path

import torch
from distillation.corpus import TASKS, CorpusError, read_corpus
from distillation.crops import Crops
from distillation.export.writing import STORAGES, calibration_photos, export
from distillation.fitting import Run, fit_student, fit_teacher, load_weights, save_weights
from distillation.student import Student
from distillation.teacher import Teacher

STEPS = {"teacher": 10_900, "roads": 45_000, "cover": 36_700}


def _train(options: argparse.Namespace) -> None:
    crops = Crops(read_corpus(options.corpus, options.photos), options.stage, options.seed)
    run = Run(options.steps, options.batch, options.workers, options.rate, options.compile, options.device)
    torch.backends.cudnn.benchmark = True
    teacher = Teacher(options.dino)
    network = teacher if options.stage == "teacher" else Student(options.stage)
    if options.weights:
        load_weights(network, options.weights)
    if options.stage == "teacher":
        fit_teacher(teacher, crops, run)
    else:
        load_weights(teacher, options.teacher)
        fit_student(network, teacher, crops, run)
    save_weights(network, options.output)


def _export(options: argparse.Namespace) -> None:
    student = Student(options.task)
    load_weights(student, options.weights)
    photos = None
    if options.storage == "int8":
        photos = calibration_photos(student, read_corpus(options.corpus, options.photos), options.crops, options.seed)
    export(student, options.output, options.storage, photos)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    stages = parser.add_subparsers(dest="stage", required=True)
    for stage in (*STEPS, "export"):
        add = stages.add_parser(stage).add_argument
        add("corpus", type=Path, help="a folder with a zip for each labelled set")
        add("-o", "--output", type=Path, required=True)
        add("--seed", type=int, default=0)
        add("--photos", type=Path, help="a folder with NAME.tif for the tiles that have no JPEG in their zip")
        if stage == "export":
            add("--weights", type=Path, required=True, help="a student's .pt file")
            add("--task", choices=TASKS, default="cover", help="which student that is")
            add("--storage", choices=STORAGES, default="int8")
            add("--crops", type=int, default=96, help="how many crops of the corpus calibrate int8")
            continue
        if stage in TASKS:
            add("--teacher", type=Path, required=True, help="the .pt file of the teacher stage")
        add("--weights", type=Path, help="a .pt file of this stage to go on from")
        add("--dino", default="facebook/dinov2-small", help="a model of Hugging Face's, or a folder that holds one")
        add("--steps", type=int, default=STEPS[stage])
        add("--batch", type=int, default=32, help="crops in a step")
        add("--rate", type=float, default=1.0, help="multiplies the learning rates")
        add("--workers", type=int, default=0, help="processes that cut crops; a GPU needs a dozen")
        add("--device", choices=["cpu", "cuda"], default="cuda" if torch.cuda.is_available() else "cpu")
        add("--compile", action="store_true", help="use torch.compile")
    return parser


def main(arguments: list[str] | None = None) -> None:
    """Run the stage that the command line names."""
    parser = _parser()
    options = parser.parse_args(arguments)
    torch.manual_seed(options.seed)
    try:
        options.output.parent.mkdir(parents=True, exist_ok=True)
        if options.stage == "export":
            _export(options)
        else:
            _train(options)
    except (CorpusError, OSError) as error:
        parser.exit(1, f"{error}\n")


if __name__ == "__main__":
    main()
