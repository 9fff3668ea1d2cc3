"""The parts of `train_prior.py`, which trains the road prior on one road set."""
