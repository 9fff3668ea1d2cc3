from functools import partial

import numpy as np
import pytest
from orchards import iou, orchard

import orthoscribe
from orthoscribe.segment import OPERATORS
from orthoscribe.segment.operator import SUBMIT, Library
from orthoscribe.segment.teaching import choosing, policies
from orthoscribe.segment.teaching.choosing import FIXED, LEARNERS, choose_policy
from orthoscribe.segment.teaching.expansion import Expansion

CLASSICAL = [each for each in OPERATORS if not each.learned and each.gives != "features"]
SEQUENCES = [
    ("brightness", "threshold 0.5"),
    ("brightness", "threshold 0.5", "open"),
    ("darkness", "threshold 0.3"),
    ("darkness", "threshold 0.5"),
]


@pytest.fixture
def expansion():
    """Two kinds of picture, which want opposite sequences."""
    random, dark = np.random.default_rng(0), np.arange(24) % 3 == 0
    ious = np.where(dark[:, None], [0.1, 0.1, 0.7, 0.9], [0.7, 0.8, 0.2, 0.1]) + random.normal(0, 0.01, (24, 4))
    results = {steps[:k]: random.normal(size=(24, 2)) for steps in SEQUENCES for k in (1, 2, 3)}
    pictures = {"tones": dark[:, None] + random.normal(0, 0.1, (24, 3))}
    return Expansion(
        Library(OPERATORS, 4), SEQUENCES, ious, pictures, results, np.ones(24), np.arange(24), np.arange(24) < 20
    )


def test_the_exact_q_is_the_best_reward_that_an_action_leads_to(expansion):
    q = expansion.exact_q(expansion.ious)
    for steps, actions in expansion.actions.items():
        for index, action in enumerate(actions):
            reached = [k for k, way in enumerate(SEQUENCES) if (*way, SUBMIT)[: len(steps) + 1] == (*steps, action)]
            assert q[steps][:, index].tolist() == expansion.ious[:, reached].max(axis=1).tolist()
    assert policies.random_chances(expansion).tolist() == [0.25] * 4


@pytest.mark.parametrize("name", LEARNERS)
def test_each_learned_policy_finds_on_held_out_images_what_no_fixed_sequence_can(expansion, name):
    chosen = policies.held_out(expansion, partial(LEARNERS[name], expansion, expansion.ious), 6)
    assert (chosen == [SEQUENCES[column] for column in expansion.ious.argmax(axis=1)]) == (name != FIXED)


def test_less_effort_gives_up_a_dear_operator(expansion):
    chosen = choose_policy(expansion, "high", lambda *ways: 1 + 4 * any("open" in steps for steps in ways))
    assert [SEQUENCES[1] in chosen.policies[effort].sequences for effort in ("low", "high")] == [False, True]
    rewards = [chosen.standings[name].reward for name in ("random", FIXED, chosen.name, "best possible, in hindsight")]
    assert rewards == sorted(rewards)


def spots(seed):
    """Light on dark, or dark on light."""
    mask = orchard(seed, 96).mask
    grey = np.where(mask, 170, 40) + np.random.default_rng(seed).normal(0, 8, mask.shape)
    return (255 - grey if seed % 2 else grey).astype(np.uint8), mask


@pytest.mark.parametrize("name", list(LEARNERS)[1:])
def test_a_saved_policy_chooses_for_each_new_image(tmp_path, monkeypatch, name):
    monkeypatch.setattr(choosing, "LEARNERS", {key: LEARNERS[key] for key in (FIXED, name)})
    images, masks = zip(*map(spots, range(12)), strict=True)
    orthoscribe.teach(images, masks, operators=CLASSICAL, depth=2, effort="high").save(tmp_path / "spots.model")
    model = orthoscribe.load_model(tmp_path / "spots.model")
    assert model.summary["policy"] == name
    assert model.summary["policies"][FIXED]["iou"] < 0.7 < 0.85 < model.summary["iou"]
    assert all(iou(model.predict(image) == 1, mask) > 0.85 for image, mask in map(spots, (20, 21)))


def test_labels_that_have_nothing_to_do_with_the_images_get_a_low_cross_validated_iou():
    images, masks = [orchard(seed, 128).rgb for seed in range(6)], [orchard(seed + 50, 128).mask for seed in range(6)]
    summary = orthoscribe.teach(images, masks, effort="low", depth=3).summary
    assert summary["iou"] < np.mean(masks) + 0.05  # what marking everything gets
