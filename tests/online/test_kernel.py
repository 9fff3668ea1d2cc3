import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize

from orthoscribe.errors import UsageError
from orthoscribe.online import KernelClassifier


def gram(a, b, gamma):
    return np.exp(-gamma * np.square(a[:, None] - b[None]).sum(axis=2))


def minimiser(learner, x, sign, c):
    """Equation 4 or 5, solved over all the coefficients with a slack for the hinge. Returns f."""
    vectors = np.vstack([learner.support_vectors, x])
    k, old = gram(vectors, vectors, learner.gamma), np.append(learner.coefficients, 0)
    penalty = learner.decay / (1 - learner.decay)
    margin = learner.margin if sign > 0 else learner.negative_margin

    def risk(z):
        new, slack = z[:-1], z[-1]
        return (new - old) @ k @ (new - old) / 2 + penalty * new @ k @ new / 2 + c * slack

    hinge = {"type": "ineq", "fun": lambda z: np.array([z[-1], z[-1] - margin + sign * k[-1] @ z[:-1]])}
    solution = minimize(
        risk, np.append(old, 5), method="SLSQP", constraints=hinge, options={"ftol": 1e-13, "maxiter": 500}
    )
    return lambda probes: gram(probes, vectors, learner.gamma) @ solution.x[:-1]


@pytest.mark.parametrize("label", [True, False, None])
@given(seed=st.integers(0, 10_000), decay=st.floats(0, 0.4), c=st.floats(0.02, 3), margin=st.floats(0.1, 2))
def test_an_update_is_the_minimiser_of_the_papers_risk(label, seed, decay, c, margin):
    random = np.random.default_rng(seed)
    learner = KernelClassifier(
        gamma=0.6, margin=margin, negative_margin=0.7, decay=decay, c_labelled=c, c_unlabelled=c / 2, epsilon=0
    )
    learner.restore(random.normal(size=(4, 3)), random.normal(0, 2, 4))
    x, probes = random.normal(size=3), random.normal(size=(20, 3))
    side = learner.predict_one(x) if label is None else label
    expected = minimiser(learner, x, 1 if side else -1, c / 2 if label is None else c)
    learner.learn_one(x, label)
    np.testing.assert_allclose(learner.score_many(probes), expected(probes), atol=2e-4)


def test_nothing_changes_inside_the_epsilon_band():
    learner = KernelClassifier(decay=0.5, epsilon=0.2)
    learner.learn_one([0.0], True)
    learner.learn_one([2.0])
    assert learner.coefficients.tolist() == [0.5]


def test_the_unfamiliar_scores_zero():
    learner = KernelClassifier()
    assert learner.score_one([1, 2]) == 0
    learner.learn_one([0, 0], True)
    assert learner.score_one([30, 30]) == pytest.approx(0)


def test_the_smallest_coefficient_is_dropped_beyond_the_budget():
    learner = KernelClassifier(decay=0, budget=3)
    learner.restore(np.array([[0.0], [10], [20]]), np.array([0.9, -0.1, 0.5]))
    learner.learn_one([30], False)
    assert sorted(learner.support_vectors.ravel()) == [0, 20, 30]


def test_decay_follows_what_has_elapsed():
    learner = KernelClassifier(decay=0.1)
    learner.learn_one([0], True, elapsed=0)
    learner.learn_one([50], False, elapsed=3)
    assert learner.score_one([0]) == pytest.approx(0.9**3)


def test_unlabelled_examples_carry_it_along_a_drift():
    learners = [KernelClassifier(c_unlabelled=c, decay=0.05) for c in (0.5, 0)]
    for learner in learners:
        learner.learn_one([0], True)
        learner.learn_one([3], False)
        for shift in np.linspace(0, 3, 60):
            learner.learn_one([shift])
            learner.learn_one([3 + shift])
    assert [learner.score_one([3]) > 0.5 for learner in learners] == [True, False]


@pytest.mark.parametrize("options", [{"gamma": 0}, {"decay": 1}, {"margin": -1}, {"epsilon": np.nan}, {"budget": 0}])
def test_a_parameter_out_of_range_is_named(options):
    with pytest.raises(UsageError, match=next(iter(options))):
        KernelClassifier(**options)
