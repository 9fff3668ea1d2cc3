"""The parts of `distil.py`, which fine-tunes DINOv2 and distils it into small networks."""
