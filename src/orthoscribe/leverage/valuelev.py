"""Leveraging for the value of the greedy policy, and not the accuracy of Q: the MR ADORE paper's open problem."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.utils import Tags

from orthoscribe.leverage.ensemble import Ensemble, Round, predict_outputs

_START = 1.5  # how firmly the first policy prefers what is best on average
_SHARPNESS = 3  # steps are judged by a policy that is nearer to the greedy one, yet still smooth
_STEPS = np.array([0, 0.25, 0.5, 1, 2, 4])


class ValueLev(Ensemble):
    """Learns which action to take. `y` is (states, actions): what each action is worth in each state.

    `predict` gives preferences and not values: take the action with the greatest. It starts from the action that is
    best on average. Each round fits `estimator` to the gradient of the value of the softmax policy, so nothing is
    spent on what all actions share. The first takes the natural gradient, which also sees the actions that the policy
    now shuns; later ones take the plain gradient, which works where the choice is close. One ensemble is grown for
    each of `n_folds` parts of the data left out, and a round's step is the one that surely does best on those parts:
    where nothing can be learned, the policy stays at its start. `held_out_values_` has that value after each round.

    >>> from sklearn.linear_model import Ridge
    >>> X = np.linspace(-1, 1, 40)[:, None]
    >>> worth = 100 * np.cos(9 * X) + X * [-1, 1]  # the choice matters far less than the state
    >>> ValueLev(Ridge(), random_state=0).fit(X, worth).predict([[-0.5], [0.5]]).argmax(axis=1)
    array([0, 1])
    """

    def __init__(
        self, estimator: Any = None, n_rounds: int = 10, *, n_folds: int = 4, random_state: Any = None
    ) -> None:
        super().__init__(estimator, n_rounds, random_state=random_state)
        self.n_folds = n_folds

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit to X of (states, features) and y of (states, actions), and return self.

        States of one of the `groups`, such as those of one image, are left out together.
        """
        rows, values, random = self._begin(X, y)
        regrets = values.max(axis=1, keepdims=True) - values
        gains = -regrets / max(regrets.mean(axis=0).min(), 1e-3 * regrets.mean(), 1e-300)  # the start loses 1
        states = np.arange(len(rows))
        names, members = np.unique(states if groups is None else groups, return_inverse=True)
        count = max(min(self.n_folds, len(names)), 1)
        folds = (random.permutation(len(names)) % count)[members]
        training_parts = [(folds != fold) | (count == 1) for fold in range(count)]
        preferences = np.stack(
            [np.broadcast_to(_START * gains[part].mean(axis=0), gains.shape) for part in training_parts]
        )
        shift = _START * gains.mean(axis=0)
        reached = []
        for number in range(self.n_rounds):
            policies = softmax(preferences, axis=2)
            advantages = gains - np.sum(policies * gains, axis=2, keepdims=True)
            natural = (
                advantages
                - np.stack([advantages[k, part].mean(axis=0) for k, part in enumerate(training_parts)])[:, None]
            )
            gradients = policies * advantages if number else natural
            spread = max(gradients.std(), 1e-300)
            gradients = gradients / spread
            steps = _STEPS * (1 if number else spread)
            hypotheses = [
                self._hypothesis(rows[part], gradients[k, part], random) for k, part in enumerate(training_parts)
            ]
            moves = np.stack([predict_outputs(hypothesis, rows) for hypothesis in hypotheses])
            trials = preferences[folds, states] + steps[:, None, None] * moves[folds, states]
            earned = np.sum(softmax(_SHARPNESS * trials, axis=2) * gains, axis=2)
            rises = np.stack([np.bincount(members, each) for each in earned - earned[0]])
            best = int(np.argmax(rises.mean(axis=1) - rises.std(axis=1) / np.sqrt(len(names))))
            preferences = preferences + steps[best] * moves
            self.rounds_.append(Round(hypotheses, steps[[best]], shift))
            shift = np.zeros(1)
            reached.append(values[states, trials[best].argmax(axis=1)].mean())
        self.held_out_values_ = np.array(reached)
        return self

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the mean worth of the actions that it chooses, in the units of y."""
        preferences = self.predict(X)
        values = np.asarray(y, float).reshape(len(preferences), -1)
        chosen = values[np.arange(len(values)), preferences.reshape(values.shape).argmax(axis=1)]
        return float(np.average(chosen, weights=sample_weight))  # type: ignore[arg-type]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True
        return tags
