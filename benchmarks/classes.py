"""Time models of several classes beside models of one, in turns, on the same images.

    python benchmarks/classes.py IMAGES ONE SEVERAL [ONE SEVERAL ...]

Each model is a file or a ready-made one's name. It prints the least CPU seconds of three runs, without the start-up.
"""

import sys
import tempfile
import time

import orthoscribe


def seconds(name: str, images: str) -> float:
    model = orthoscribe.load_model(name)
    with tempfile.TemporaryDirectory() as scratch:
        began = time.process_time()
        model.segment(images, f"{scratch}/masks", workers=1)
        return time.process_time() - began


if __name__ == "__main__":
    images, *names = sys.argv[1:]
    for pair in zip(names[::2], names[1::2], strict=True):
        runs = [[seconds(name, images) for name in pair] for _ in range(3)]
        one, several = map(min, zip(*runs, strict=True))
        print(f"{pair[0]}: {one:.2f} s; {pair[1]}: {several:.2f} s; ratio {several / one:.2f}")
