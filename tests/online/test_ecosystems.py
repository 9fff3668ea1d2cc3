import pickle
from collections import Counter

import numpy as np
import pytest
from river import checks, datasets, evaluate, metrics, preprocessing
from sklearn.datasets import load_iris
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import shuffle
from sklearn.utils.estimator_checks import check_estimator

from orthoscribe import online
from orthoscribe.errors import UsageError
from orthoscribe.online import river, sklearn

XS = np.random.default_rng(0).normal(size=(80, 3))
YS = XS[:, 0] > 0


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("kind", [sklearn.KernelClassifier, sklearn.KernelRanker, sklearn.KernelRegressor])
def test_scikit_learn_s_checks(kind):
    check_estimator(kind())


# River's checks bring their own labels.
CHECKED_LABELS = (False, True, "brickface", "cement", "foliage", "grass", "path", "sky", "window")


@pytest.mark.parametrize(
    "model", [river.KernelClassifier(), river.KernelRegressor(), river.KernelRanker(ranks=CHECKED_LABELS)], ids=str
)
def test_river_s_checks(model):
    checks.check_estimator(model)


@pytest.mark.parametrize(("names", "marker"), [([3, 7], -1), ([3.0, 7.0], np.nan), (["no", "yes"], "?")])
def test_partial_fit_with_unlabelled_rows_is_the_core(names, marker):
    known, core = np.arange(80) // 20 % 2 == 0, online.KernelClassifier(1 / 3)
    core.learn_many(XS, np.where(known, YS, np.nan))
    labels, model = np.where(known, np.take(names, YS), marker), sklearn.KernelClassifier(unlabelled=marker)
    for batch in np.split(np.arange(80), 4):
        model.partial_fit(XS[batch], labels[batch], classes=names)
    np.testing.assert_array_equal(model.decision_function(XS), core.score_many(XS))
    assert model.classes_.tolist() == names


def test_a_refused_batch_leaves_the_estimator_as_it_was():
    model = sklearn.KernelClassifier().fit(XS, YS.astype(int))
    before = pickle.dumps(model)
    for xs, ys in [(XS, YS + 1), (XS[:, :2], YS), (XS * [1, 1, np.nan], YS), (XS * 1e200, YS)]:
        with pytest.raises(ValueError, match=r"classes|features|NaN"):
            model.partial_fit(xs, ys.astype(int))
    assert pickle.dumps(model) == before


def test_the_marker_is_never_a_class_or_an_error():
    xs, ys = [[0], [3], [0.5], [2.6]], ["a", "b", -1, -1]
    model = sklearn.KernelClassifier(unlabelled=-1).partial_fit(xs, ys, classes=["a", "b", -1])
    assert (model.classes_.tolist(), model.score(xs, ys)) == (["a", "b"], 1)
    with pytest.raises(ValueError, match="class"):
        model.fit([[0, 0]], ["a"])
    assert model.predict(xs).tolist() == ["a", "b", "a", "b"]


def test_they_work_in_their_libraries_pipelines():
    xs, ys = shuffle(*load_iris(return_X_y=True), random_state=0)
    for kind in (sklearn.KernelClassifier, sklearn.KernelRanker):
        assert cross_val_score(make_pipeline(StandardScaler(), kind()), xs, ys).mean() > 0.85
    model = preprocessing.StandardScaler() | river.KernelClassifier()
    assert evaluate.progressive_val_score(datasets.Bananas().take(1000), model, metrics.Accuracy()).get() > 0.8


@pytest.mark.parametrize("kernel", ["gaussian", "polynomial"])
def test_a_missing_feature_is_a_zero(kernel):
    random, options = np.random.default_rng(1), {"kernel": kernel, "budget": 5}
    xs = random.normal(size=(200, 12)) * (random.random((200, 12)) < 0.2)
    model, core = river.KernelRegressor(**options), online.KernelRegressor(**options)
    for x in xs:
        named = {f"x{k}": x[k] for k in random.permutation(12) if x[k]}
        assert model.predict_one(named) == pytest.approx(core.predict_one(x))
        model.learn_one(Counter(named), x.sum())
        core.learn_one(x, x.sum())


def test_passing_names_do_not_pile_up():
    model, sizes = river.KernelClassifier(budget=10), []
    for number in range(1000, 1400):
        model.learn_one({number: 1.0, "always": 1.0}, number % 2 == 0)
        sizes.append(len(pickle.dumps(model)))
    assert sizes[-1] == sizes[100]


@pytest.mark.parametrize(("x", "y"), [({"a": 1, "b": np.nan}, True), ({"a": 1, "b": "tall"}, True), ({"c": 1}, 2)])
def test_a_refused_dict_leaves_the_estimator_as_it_was(x, y):
    model = river.KernelClassifier()
    model.learn_one({"a": 1, "b": 2}, True)
    before = pickle.dumps(model)
    with pytest.raises(UsageError):
        model.learn_one(x, y)
    assert pickle.dumps(model) == before
