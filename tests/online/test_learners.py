"""What holds for every learner, and for the parts of a session."""

import numpy as np
import pytest

from orthoscribe.errors import UsageError
from orthoscribe.online import EpsilonBand, KernelClassifier, MovingAverage, NearestClassifier, PredictorQueue


@pytest.fixture(params=[KernelClassifier, NearestClassifier])
def learner(request):
    learner, random = request.param(budget=20), np.random.default_rng(0)
    for label in [True, False] * 50:
        learner.learn_one(random.normal(1e6 + label * 2, 0.3, 2), label)
    return learner


def test_it_separates_two_clusters_within_its_budget(learner):
    assert learner.predict_one([1e6 + 2] * 2) is True
    assert learner.predict_one([1e6] * 2) is False
    assert len(learner.support_vectors) == 20


def test_many_scores_are_the_single_scores(learner):
    xs = np.random.default_rng(1).normal(1e6 + 1, 1, (9, 2))
    np.testing.assert_allclose(learner.score_many(xs), [learner.score_one(x) for x in xs], atol=1e-9)


@pytest.mark.parametrize(("x", "y"), [([1, np.nan], True), ([1, 2, 3], True), ("ab", True), ([1, 2], -1), ([], None)])
def test_a_bad_example_is_refused_and_changes_nothing(learner, x, y):
    before = learner.coefficients.copy()
    with pytest.raises(UsageError):
        learner.learn_one(x, y)
    np.testing.assert_array_equal(learner.coefficients, before)


def test_learning_many_is_learning_each_after_predicting_it(learner):
    xs, ys, twin, guesses = (
        np.random.default_rng(1).normal(1e6 + 1, 1, (60, 2)),
        [True, None, False] * 20,
        learner.copy(),
        [],
    )
    for x, y in zip(xs, ys, strict=True):
        guesses.append(twin.predict_one(x))
        twin.learn_one(x, y)
    assert learner.learn_many(xs, ys).tolist() == guesses
    np.testing.assert_array_equal(learner.score_many(xs), twin.score_many(xs))


def test_one_bad_row_is_named_and_refuses_them_all(learner):
    before = learner.coefficients.copy()
    with pytest.raises(UsageError, match="feature 0 of row 1 is nan"):
        learner.learn_many([[1, 2], [np.nan, 2]], [True, True])
    np.testing.assert_array_equal(learner.coefficients, before)


def test_a_snapshot_restores_what_was_known(learner):
    snapshot, before = (learner.support_vectors, learner.coefficients), learner.score_one([1e6] * 2)
    learner.learn_many(np.full((30, 2), 1e6), [True] * 30)
    learner.restore(*snapshot)
    assert learner.score_one([1e6] * 2) == before


def test_a_copy_learns_alone(learner):
    before = learner.score_one([1e6 + 2] * 2)
    learner.copy().learn_one([1e6 + 2] * 2, False)
    assert learner.score_one([1e6 + 2] * 2) == before


def test_the_nearest_neighbour_forgets_its_oldest_example():
    learner = NearestClassifier(budget=2)
    for x, label in [(0, True), (1, False), (9, True), (0.1, None)]:
        learner.learn_one([x], label)
    assert not learner.predict_one([0])


def test_the_moving_average_follows_a_drift_and_flags_a_jump_for_each_class():
    detector = MovingAverage(window=4, threshold=1)
    for x in np.arange(0, 10, 0.2):
        assert not detector.changed([x], True)
        detector.add([x], True)
    detector.add([0], False)
    assert detector.changed([0], True)
    assert not detector.changed([0], False)


def test_the_epsilon_band_counts_both_sides():
    band = EpsilonBand(0.2, share=0.5)
    assert [band.changed(score) for score in (-0.3, -0.2, 0.2, 0.3)] == [False, True, True, False]
    assert band.changed([0.1, -0.1, 0.9])


def test_the_queue_offers_the_best_recent_predictor_or_none():
    queue = PredictorQueue(capacity=2)
    for centre in (0, 5, 10):
        learner = KernelClassifier()
        learner.learn_one([centre], True)
        queue.push(learner)
    assert queue.best(lambda p: p.score_one([5.2]), above=0.2).support_vectors.tolist() == [[5]]
    assert queue.best(lambda p: p.score_one([0]), above=0.2) is None
