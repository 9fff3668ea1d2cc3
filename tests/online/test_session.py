import math
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from orthoscribe.errors import ModelError, UsageError
from orthoscribe.online import (
    EpsilonBand,
    KernelClassifier,
    KernelRanker,
    KernelRegressor,
    MovingAverage,
    NearestClassifier,
    Session,
    load,
)

LEARNERS = {
    "classifier": lambda: KernelClassifier(budget=20),
    "polynomial": lambda: KernelClassifier(0.2, kernel="polynomial", budget=20),
    "nearest": lambda: NearestClassifier(budget=20),
    "ranker": lambda: KernelRanker(ranks=4, budget=20),
    "regressor": lambda: KernelRegressor(budget=20),
}


def stream(kind, seed=0, length=300):
    """It jumps between two places, and back."""
    random = np.random.default_rng(seed)
    truth = random.integers(4 if kind == "ranker" else 2, size=length)
    xs = random.normal(0, 0.2, (length, 2)) + truth[:, None] + (np.arange(length) // 60 % 2 * 5)[:, None]
    return xs, truth, truth + random.normal(0, 0.2, length) if kind == "regressor" else None


def stepped(session, xs, ys, readings):
    answers = []
    for row, (x, y) in enumerate(zip(xs, ys, strict=True)):
        answers.append(session.ask(x, None if readings is None else readings[row]))
        if answers[-1].needs_label and not np.isnan(y):
            session.tell(y)
    return [list(column) for column in zip(*answers, strict=True)]


@pytest.mark.parametrize("kind", LEARNERS)
@given(seed=st.integers(0, 999), queue=st.integers(0, 3), labels=st.integers(1, 4), fresh=st.booleans())
def test_a_whole_array_gives_what_asking_and_telling_does(kind, seed, queue, labels, fresh):
    xs, ys, readings = stream(kind, seed, 150)
    ys = np.where(np.arange(150) % 7, ys, np.nan)
    first, second = (Session(LEARNERS[kind](), threshold=2, queue=queue, labels=labels, fresh=fresh) for _ in "12")
    assert [column.tolist() for column in first.run(xs, ys, readings)] == stepped(second, xs, ys, readings)
    np.testing.assert_array_equal(first.learner.coefficients, second.learner.coefficients)


@given(seed=st.integers(0, 999))
def test_without_a_queue_it_is_the_loop_that_the_public_parts_make(seed):
    xs, ys, _ = stream("classifier", seed, 150)
    learner, band, average, owed, asked = KernelClassifier(), EpsilonBand(0.2), MovingAverage(3, 1.2), 2, []
    found = Session(learner, labels=2, window=3, threshold=1.2, queue=0, check_every=0).run(xs, ys)
    for x, y in zip(xs, ys.astype(bool), strict=True):
        guess = learner.predict_one(x)
        if not owed and (band.changed(learner.score_one(x)) or average.changed(x, guess)):
            owed, average = 2, MovingAverage(3, 1.2)
        asked.append(owed > 0)
        learner.learn_one(x, y if owed else None)
        average.add(x, y if owed else guess)
        owed = max(owed - 1, 0)
    assert found.asked.tolist() == asked


@pytest.mark.parametrize("kind", ["classifier", "nearest", "ranker", "regressor"])
def test_it_asks_at_a_jump_is_mostly_right_and_reads_no_other_label(kind):
    xs, ys, readings = stream(kind)
    found = Session(LEARNERS[kind](), threshold=2, labels=8, queue=0).run(xs, ys, readings)
    assert found.asked[[0, 60, 120]].all()
    assert found.asked.mean() < 0.6
    assert np.mean(np.abs(found.predictions - ys)[~found.asked] < 0.5) > 0.8
    blind = Session(LEARNERS[kind](), threshold=2, labels=8, queue=0).run(xs, np.where(found.asked, ys, 0), readings)
    np.testing.assert_array_equal(blind.predictions, found.predictions)


def test_an_earlier_predictor_takes_over_where_the_stream_returns():
    xs = np.repeat([[0.0], [9.0], [0.0]], 200, axis=0)
    with_queue, without = (Session(KernelClassifier(decay=0.05), queue=queue, check_every=0) for queue in (2, 0))
    answers = with_queue.run(xs, xs[:, 0] == 0)
    assert (answers.asked[400:].any(), answers.predictions[400:].all(), with_queue.takeovers) == (False, True, 1)
    assert without.run(xs, xs[:, 0] == 0).asked[400]


def test_spot_checks_keep_self_training_from_ending_in_one_class():
    random = np.random.default_rng(6)
    ys = random.random(5000) < 0.5
    xs = random.normal(0, 0.25, (5000, 2)) + np.outer(ys - 0.5, [1, 0])
    unchecked, checked = (Session(KernelClassifier(), **options).run(xs, ys) for options in ({"check_every": 0}, {}))
    assert np.mean((unchecked.predictions == ys)[-1000:]) < 0.6 < 0.9 < np.mean((checked.predictions == ys)[-1000:])


def test_a_regressor_asks_when_the_reading_departs_and_a_ranker_when_any_threshold_is_in_doubt():
    regressor = KernelRegressor(epsilon=0.3)
    regressor.restore([[0.0]], [1.0])
    assert [Session(regressor).ask([0], reading).needs_label for reading in (0.8, 1.4)] == [False, True]
    ranker = KernelRanker(ranks=3)
    ranker.restore([[0.0], [9.0]], [[1, -1], [1, 0.1]])
    assert [Session(ranker).ask([x]) for x in (0, 9)] == [(1, False), (2, True)]


def test_a_session_that_could_never_notice_a_change_is_refused():
    with pytest.raises(UsageError, match="threshold"):
        Session(NearestClassifier())
    with pytest.raises(UsageError, match="readings"):
        Session(KernelRegressor()).ask([0])


@pytest.mark.parametrize(
    "mistake",
    [
        lambda session: session.ask([1, math.nan]),
        lambda session: session.ask([1, 2, 3]),
        lambda session: session.ask([]),
        lambda session: session.ask([1, 2], reading=1),
        lambda session: session.tell(-1),
        lambda session: session.run([[1, 2], [math.inf, 0]], [1, 1]),
        lambda session: session.run([[1, 2], [1, 0]], [1, 2]),
        lambda session: session.run([[1, 2]], [1, 1]),
    ],
)
def test_a_mistake_changes_nothing(mistake):
    session = Session(KernelClassifier())
    session.run(*stream("classifier"))
    assert session.ask([50, 50]).needs_label
    before = pickle.dumps(session)
    with pytest.raises(UsageError):
        mistake(session)
    assert pickle.dumps(session) == before


def test_a_label_is_told_once():
    session = Session(KernelClassifier())
    session.ask([0])
    session.tell(True)
    with pytest.raises(UsageError, match="waiting"):
        session.tell(True)


@pytest.mark.parametrize("kind", LEARNERS)
@pytest.mark.parametrize("done", [0, 100])
def test_a_saved_session_goes_on_as_it_would_have_even_in_mid_question(kind, done, tmp_path):
    (xs, ys, readings), session = stream(kind), Session(LEARNERS[kind](), threshold=2, takeover=np.float32(0.5))
    if done:
        session.run(xs, ys, readings)
        assert session.ask([50, 50], None if readings is None else 0).needs_label
    session.save(tmp_path / "state")
    twin = load(tmp_path / "state")
    for each in (session, twin) if done else ():
        each.tell(1)
    np.testing.assert_array_equal(twin.run(xs, ys, readings), session.run(xs, ys, readings))


@pytest.mark.parametrize("kind", LEARNERS)
def test_a_saved_learner_goes_on_as_it_would_have(kind, tmp_path):
    learner, (xs, ys, _) = LEARNERS[kind](), stream(kind)
    for _ in range(2):
        learner.save(tmp_path / "state")
        np.testing.assert_array_equal(load(tmp_path / "state").learn_many(xs, ys), learner.learn_many(xs, ys))


def test_a_damaged_file_is_refused(tmp_path):
    session, path = Session(KernelClassifier()), tmp_path / "state.npz"
    session.run(*stream("classifier"))
    session.save(path)
    whole, arrays = path.read_bytes(), dict(np.load(path))
    damages = [
        {"counts": arrays["counts"] + 999},
        {"progress": np.array([9, 0, 0, 0, 0])},
        {"seen": arrays["seen"] - 1},
    ]
    for damage in [*damages, {"stores": arrays["stores"][:, 1:]}, {"description": np.array([print])}]:
        np.savez(path, **arrays | damage)
        with pytest.raises(ModelError, match="damaged"):
            load(path)
    for content in (b"", b"text", whole[:900]):
        path.write_bytes(content)
        with pytest.raises(ModelError, match="damaged"):
            load(path)
