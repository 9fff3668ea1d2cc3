import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_friedman1
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.estimator_checks import check_estimator

from orthoscribe.leverage import ResLev, SquareLevR, ValueLev

METHODS = [ResLev, SquareLevR, ValueLev]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("base", [None, DecisionTreeRegressor(max_depth=4)], ids=["network", "tree"])
def test_they_are_scikit_learn_estimators(method, base):
    check_estimator(method(base, n_rounds=2))


@given(st.integers(0, 1000), st.floats(-3, 3))
def test_reslev_lowers_the_sample_error_just_when_the_theorems_condition_holds(seed, guess):
    X, y = make_friedman1(30, random_state=seed)
    y = y - y.mean() + 4
    for base in (DummyRegressor(strategy="constant", constant=guess), DecisionTreeRegressor(max_depth=1)):
        model = ResLev(base, n_rounds=4).fit(X, y)
        residuals = [y, *(y - stage for stage in model.staged_predict(X))]
        squares = np.square(residuals).sum(axis=1)
        assert model.sample_errors_ == pytest.approx(squares[1:] / len(y))
        clear = np.abs(np.diff(squares)) > 1e-9
        assert (model.condition_held_ == (np.diff(squares) < 0))[clear].all()


@given(st.integers(0, 1000))
def test_each_round_of_squarelev_leaves_one_minus_the_squared_correlation_of_the_variance(seed):
    X, y = make_friedman1(40, random_state=seed)
    model = SquareLevR(SVR(C=0.1), n_rounds=3).fit(X, y)
    residuals = np.array([y, *(y - stage for stage in model.staged_predict(X))])
    variances = residuals.var(axis=1)
    assert variances[1:] / variances[:-1] == pytest.approx(1 - model.correlations_[:, 0] ** 2)
    assert residuals[1:].mean(axis=1) == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("method", METHODS)
def test_a_base_learner_of_one_output_serves_several(method):
    X = np.linspace(-1, 1, 40)[:, None]
    model = method(SVR(), n_rounds=2, random_state=0).fit(X, X * [-1, 1])
    stages = list(model.staged_predict([[-0.8], [0.8]]))
    assert (len(stages), stages[-1].argmax(axis=1).tolist()) == (2, [0, 1])


def decisions(seed, signal):
    """States differ much in worth, and actions little."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(60, 3))
    expected = 5 * np.sin(3 * X[:, 1:2]) + signal * np.sign(X[:, :1]) * [0, 1, -1] + [0.1, 0, 0]
    return X, expected, expected + random.normal(0, 0.2, expected.shape)


@pytest.mark.parametrize("signal", [0, 0.4])
def test_valuelev_has_less_than_half_the_regret_of_the_regressions(signal):
    regrets = dict.fromkeys(METHODS, 0)
    for seed in range(6):
        (X, _, noisy), (new, worth, _) = decisions(seed, signal), decisions(seed + 100, signal)
        for method in METHODS:
            model = method(DecisionTreeRegressor(max_depth=3), n_rounds=3, random_state=0).fit(X, noisy)
            regrets[method] += np.mean(worth.max(axis=1) - worth[np.arange(60), model.predict(new).argmax(axis=1)])
    assert regrets[ValueLev] < min(regrets[ResLev], regrets[SquareLevR]) / 2


def test_valuelev_is_not_fooled_by_copies_within_a_group():
    random = np.random.default_rng(0)
    X, noise = random.normal(size=(20, 20)).repeat(5, axis=0), random.normal(size=(20, 2)).repeat(5, axis=0)
    fooled = ValueLev(Ridge(), n_rounds=1, random_state=0).fit(X, noise)
    grouped = ValueLev(Ridge(), n_rounds=1, random_state=0).fit(X, noise, groups=np.arange(100) // 5)
    assert [len(set(model.predict(X).argmax(axis=1))) for model in (fooled, grouped)] == [2, 1]
