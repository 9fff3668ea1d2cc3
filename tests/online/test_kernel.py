import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize

from orthoscribe.errors import UsageError
from orthoscribe.online import KernelClassifier, KernelRanker, KernelRegressor

KERNELS = {
    "gaussian": lambda a, b: np.exp(-0.6 * np.square(a[:, None] - b[None]).sum(axis=2)),
    "linear": lambda a, b: a @ b.T,
    "polynomial": lambda a, b: (0.6 * a @ b.T + 1) ** 2,
}
SETTINGS = {
    "seed": st.integers(0, 10_000),
    "kernel": st.sampled_from(list(KERNELS)),
    "decay": st.floats(0, 0.4),
    "c": st.floats(0.02, 3),
    "margin": st.floats(0.1, 2),
}


def minimiser(learner, x, c, shortfalls, output=0):
    """Equation 4 or 5, solved over all the coefficients. The loss is the greatest of 0 and `shortfalls(f(x))`."""
    gram, vectors = KERNELS[learner.kernel], np.vstack([learner.support_vectors, x])
    k, old = gram(vectors, vectors), np.append(learner.coefficients.reshape(len(vectors) - 1, -1)[:, output], 0)
    penalty = learner.decay / (1 - learner.decay)

    def risk(z):
        new, slack = z[:-1], z[-1]
        return (new - old) @ k @ (new - old) / 2 + penalty * new @ k @ new / 2 + c * slack

    loss = {"type": "ineq", "fun": lambda z: z[-1] - np.array([0, *shortfalls(k[-1] @ z[:-1])])}
    solution = minimize(
        risk, np.append(old, 5), method="SLSQP", constraints=loss, options={"ftol": 1e-13, "maxiter": 500}
    )
    return lambda probes: gram(probes, vectors) @ solution.x[:-1]


def taught(kind, seed, kernel, decay, c, margin, **more):
    """A learner with a past, an example, and places at which to compare functions."""
    random = np.random.default_rng(seed)
    learner = kind(0.6, margin, decay, c, c / 2, kernel=kernel, **more)
    learner.restore(random.normal(0, 0.6, (4, 3)), random.normal(0, 1, (4, learner.outputs)))
    return learner, random.normal(0, 0.6, 3), random.normal(0, 0.6, (20, 3))


@pytest.mark.parametrize("label", [True, False, None])
@given(**SETTINGS)
def test_a_classifiers_update_is_the_minimiser_of_the_papers_risk(label, **settings):
    learner, x, probes = taught(KernelClassifier, **settings, epsilon=0, negative_margin=0.7)
    side, c = (learner.predict_one(x), learner.c_unlabelled) if label is None else (label, learner.c_labelled)
    expected = minimiser(learner, x, c, lambda f: [learner.margin - f if side else 0.7 + f])
    learner.learn_one(x, label)
    np.testing.assert_allclose(learner.score_many(probes), expected(probes), atol=5e-4)


@pytest.mark.parametrize("given_as", ["y", "reading"])
@given(target=st.floats(-3, 3), **SETTINGS)
def test_a_regressors_update_is_the_minimiser_of_the_papers_risk(given_as, target, **settings):
    learner, x, probes = taught(KernelRegressor, **settings, epsilon=np.inf)
    c = learner.c_labelled if given_as == "y" else learner.c_unlabelled
    expected = minimiser(learner, x, c, lambda f: [f - target - learner.margin, target - f - learner.margin])
    learner.learn_one(x, **{given_as: target})
    np.testing.assert_allclose(learner.predict_many(probes), expected(probes), atol=5e-4)


@given(rank=st.sampled_from([0, 1, 2, None]), **SETTINGS)
def test_a_rankers_update_is_the_minimiser_of_the_papers_risk(rank, **settings):
    learner, x, probes = taught(KernelRanker, **settings, epsilon=0, ranks=3)
    signs = np.sign(learner.score_one(x) if rank is None else rank - np.array([0.5, 1.5]))
    c = learner.c_unlabelled if rank is None else learner.c_labelled
    expected = [minimiser(learner, x, c, lambda f, k=k: [learner.margin - signs[k] * f], k) for k in (0, 1)]
    learner.learn_one(x, rank)
    np.testing.assert_allclose(learner.score_many(probes).T, [each(probes) for each in expected], atol=5e-4)


@pytest.mark.parametrize("kind", [KernelClassifier, KernelRanker, KernelRegressor])
@given(**SETTINGS)
def test_alpha_has_the_labels_sign_and_stays_within_its_cap(kind, **settings):
    (learner, _, xs), random = taught(kind, **settings), np.random.default_rng(settings["seed"])
    kept = 1 - learner.decay
    for x, y in zip(xs, random.choice([0, 1, None], len(xs)), strict=True):
        before, score = learner.coefficients.copy(), learner.score_one(x)
        learner.learn_one(x, y, **({"reading": score + 0.1} if kind is KernelRegressor else {}))
        old, alpha = np.split(learner.coefficients, [len(before)])
        assert np.allclose(old, kept * before) or (y is None and not len(alpha) and np.array_equal(old, before))
        assert (np.abs(alpha) <= kept * (learner.c_unlabelled if y is None else learner.c_labelled)).all()
        if kind is not KernelRegressor:
            assert (alpha * (score if y is None else y - 0.5 - np.arange(learner.outputs)) >= 0).all()


@pytest.mark.parametrize("features", [1, 16, 37])
def test_the_gaussian_kernel_is_exact_near_and_far(features):
    learner, random = KernelClassifier(0.6), np.random.default_rng(0)
    learner.restore(random.normal(size=(1, features)), [1])
    xs = learner.support_vectors + np.linspace(0, 9, 50)[:, None] / np.sqrt(features)
    np.testing.assert_allclose(
        learner.score_many(xs), KERNELS["gaussian"](xs, learner.support_vectors)[:, 0], rtol=1e-11
    )


def test_a_reading_far_from_the_prediction_teaches_nothing():
    learner = KernelRegressor(epsilon=0.5)
    learner.restore([[0]], [1])
    learner.learn_many([[0], [0], [0]], readings=[1.5, 0.4, None])
    assert learner.coefficients.tolist() == [1]


def test_a_parameter_may_be_changed_between_examples():
    learner = KernelClassifier(decay=0)
    learner.learn_one([0], True)
    learner.gamma = 2
    assert learner.score_one([1]) == pytest.approx(np.exp(-2))
    with pytest.raises(UsageError, match="gamma"):
        learner.gamma = -1
    learner.learn_one([0.1], True)
    learner.budget = 1
    assert learner.support_vectors.tolist() == [[0]]


def test_what_would_overflow_a_polynomial_is_refused():
    learner = KernelRegressor(kernel="polynomial", degree=9)
    with pytest.raises(UsageError, match="beyond"):
        learner.learn_one([1e40], 1)
    learner.learn_many([[0], [1e5]], [1, 1])
    assert np.isfinite(learner.predict_one([-1e5]))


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
    assert learner.score_many([[0], [50]]) == pytest.approx([0.9**3, -0.9])


def test_unlabelled_examples_carry_it_along_a_drift():
    learners = [KernelClassifier(c_unlabelled=c, decay=0.05) for c in (0.5, 0)]
    for learner in learners:
        learner.learn_one([0], True)
        learner.learn_one([3], False)
        for shift in np.linspace(0, 3, 60):
            learner.learn_one([shift])
            learner.learn_one([3 + shift])
    assert [learner.score_one([3]) > 0.5 for learner in learners] == [True, False]


@pytest.mark.parametrize(
    "options",
    [
        {"gamma": 0},
        {"decay": 1},
        {"margin": -1},
        {"epsilon": np.nan},
        {"budget": 0},
        {"kernel": "rbf"},
        {"degree": 1.5},
    ],
)
def test_a_parameter_out_of_range_is_named(options):
    with pytest.raises(UsageError, match=next(iter(options))):
        KernelClassifier(**options)
