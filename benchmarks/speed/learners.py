"""The online learner beside River's, with 32 features and 256 support vectors; and leveraging beside gradient boosting.

Every example is predicted and then learned. The labels are noisy, so most examples replace a support vector. Each
figure is the best of five, taken in turns.
"""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
import psutil
from bench import Bench, report, timed
from river import feature_extraction, linear_model
from sklearn.datasets import make_friedman1
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.tree import DecisionTreeRegressor

from orthoscribe.leverage import ResLev, SquareLevR
from orthoscribe.online import KernelClassifier, Session, river, sklearn

FEATURES = 32
GAMMA = 1 / 32
PEER = "River's PAClassifier"


def stream(count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng(seed)
    xs = random.normal(size=(count, FEATURES))
    return xs, xs[:, 0] + xs[:, 1] * xs[:, 2] + random.normal(size=count) > 0


def one_by_one(model, examples: list, labels: list) -> int:
    for x, y in zip(examples, labels, strict=True):
        model.predict_one(x)
        model.learn_one(x, y)
    return len(labels)


def ask_and_tell(session: Session, examples: list, labels: list) -> int:
    for x, y in zip(examples, labels, strict=True):
        if session.ask(x).needs_label:
            session.tell(y)
    return len(labels)


def at_once(call: Callable, xs: np.ndarray, ys: np.ndarray) -> int:
    call(xs, ys)
    return len(ys)


def speeds() -> None:
    xs, ys = stream(200_000, 0)
    rows, labels = list(xs[:20_000]), ys[:20_000].tolist()
    named = [{f"x{k}": value for k, value in enumerate(row.tolist())} for row in rows]
    sampled = feature_extraction.RBFSampler(GAMMA, n_components=8, seed=0) | linear_model.PAClassifier()
    learner = KernelClassifier(GAMMA)
    trials = {
        PEER: partial(one_by_one, linear_model.PAClassifier(), named, labels),
        "River's RBFSampler of 256, then that": partial(one_by_one, sampled, named[:1000], labels[:1000]),
        "predict_one and learn_one": partial(one_by_one, learner, rows, labels),
        "the same on lists": partial(one_by_one, learner, xs[:20_000].tolist(), labels),
        "the same as a River estimator": partial(one_by_one, river.KernelClassifier(GAMMA), named, labels),
        "learn_many": partial(at_once, learner.learn_many, xs, ys),
        "scikit-learn's partial_fit": partial(at_once, sklearn.KernelClassifier(GAMMA).partial_fit, xs, ys),
        "Session.ask and tell": partial(ask_and_tell, Session(learner), rows, labels),
        "Session.run with no queue": partial(at_once, Session(learner, queue=0).run, xs, ys),
        "Session.run": partial(at_once, Session(learner).run, xs, ys),
    }
    rates = dict.fromkeys(trials, 0.0)
    for _ in range(5):
        for name, trial in trials.items():
            began = time.process_time()
            rates[name] = max(rates[name], trial() / (time.process_time() - began))
    assert len(learner.support_vectors) == 256
    for name, rate in rates.items():
        report(
            name,
            "Library",
            "A stream",
            f"{rate / 1000:,.0f} thousand examples a second, {rate / rates[PEER]:.1f} times River's",
        )


def memory() -> None:
    learner, session = KernelClassifier(GAMMA), Session(KernelClassifier(GAMMA))
    for batch in range(1, 1001):
        xs, ys = stream(10_000, batch)
        learner.learn_many(xs, ys)
        session.run(xs, ys)
        one_by_one(learner, xs[:1000], ys[:1000])
        if batch in (10, 1000):
            report(
                "Memory",
                "Library",
                f"{batch * 10_000:,} examples",
                f"{psutil.Process().memory_info().rss / 1e6:.0f} MB",
            )


def leveraging(count: int) -> None:
    xs, ys = make_friedman1(count, noise=1, random_state=0)
    test = make_friedman1(5000, noise=1, random_state=1)
    tree = DecisionTreeRegressor(max_depth=3)
    for each in (ResLev(tree, n_rounds=100), SquareLevR(tree, n_rounds=100), GradientBoostingRegressor()):
        seconds = timed(partial(each.fit, xs, ys))
        report(
            f"`{type(each).__name__}`, 100 trees",
            "Library",
            f"Friedman 1, {count:,} rows",
            f"{seconds:.2f} s, R² {each.score(*test):.2f}",
        )


def run(_: Bench) -> None:
    memory()
    speeds()
    leveraging(1000)
    leveraging(30_000)
