import json
import subprocess
import sys

import cv2
import pytest

from orthoscribe.experiments.interactive.road_sets import ActionCount, Tool, road_set, work_of
from orthoscribe.experiments.options import ExperimentOptions
from orthoscribe.experiments.reporting import Claim


def reproduced(cli, tmp_path, name, *arguments):
    status, printed, errors = cli("reproduce", name, *arguments, "--quick", "--json", "--overwrite")
    assert status == 0, errors
    found, text = json.loads(printed), (tmp_path / "reproduced" / f"{name}.md").read_text("utf-8")
    assert all(f"## {title}" in text for title in found["tables"])
    assert {claim["verdict"] for claim in found["claims"]} <= {"held", "failed", "unclear"}
    assert cv2.imread(tmp_path / "reproduced" / f"{name}.png").std() > 10
    return list(found["tables"].values())


def test_streams_is_seeded_and_both_methods_learn(cli, tmp_path):
    first, again, other = (reproduced(cli, tmp_path, "streams", "--seed", seed) for seed in (0, 0, 1))
    assert first == again != other
    assert all(row["Accuracy"] > 0.7 and row["Efficiency"] > 0.5 for row in first[0])
    assert [row["Stream"] for row in first[2]] == ["Bananas", "Phishing", "Shuttle"]


def test_tracking_sets_the_papers_figures_beside_ours(cli, tmp_path):
    means, users = reproduced(cli, tmp_path, "tracking")
    assert [row["In the paper"] for row in means] == ["0.70", "0.64"]
    assert all(row["Offset, px"] < 3 and row["Efficiency"] > 0 for row in means)
    assert len(users) == 2


def test_features_has_all_eight_and_the_mix(cli, tmp_path):
    (table,) = reproduced(cli, tmp_path, "features")
    assert len({row["Offset, px"] for row in table}) == 10
    assert (table[8]["Features"], table[8]["In the paper"]) == ("intensity: 1.0 across, 0.2 along", "0.794")


@pytest.mark.parametrize("given", [False, True])
def test_leveraging_measures_each_round_of_each_method(cli, tmp_path, plots, given):
    _, sample, general, _, rewards, friedman = reproduced(cli, tmp_path, "leveraging", *(plots if given else ()))
    assert (len(sample), len(general), len(rewards), len(friedman)) == (4, 4, 6, 12)
    assert all(0 < row[number] <= 1 for row in rewards for number in "12")
    assert all(row["2"] <= row["1"] for row in sample if row["Method"] == "SquareLev.R")


def test_a_claim_holds_only_beyond_chance():
    leads = [[1, 1.1, 0.9], [1, -1, 2], [-1, -1.1, -0.9]]
    assert [Claim.of_lead("", each, "").verdict for each in leads] == ["held", "unclear", "failed"]


def test_mistakes_are_named_before_any_work(cli, tmp_path):
    (tmp_path / "streams.png").touch()
    mistakes = {"--overwrite": ("streams", "-o", "."), "not a road set": ("tracking", "."), "both": ("leveraging", ".")}
    for cause, arguments in mistakes.items():
        status, _, message = cli("reproduce", *arguments)
        assert (status, cause in message) == (2, True)


@pytest.mark.parametrize("method", ["paper", "default"])
def test_the_virtual_user_agrees_with_the_referees(real_data, method):
    folder, running = real_data / "roads" / "test", ExperimentOptions(seed=3, quick=True)
    script = real_data.with_name("referee") / "score_tracing.py"
    theirs = json.loads(
        subprocess.check_output([sys.executable, "-B", script, folder, method, "--limit=1", "--seed=3"])
    )
    with road_set(folder, running) as images:
        ours = ActionCount.of(work_of({method: Tool(method)}, images, 1, running)[method][0][0])
    assert (round(ours.efficiency, 3), round(ours.offset, 2), round(ours.actions, 2)) == (
        theirs["efficiency"],
        theirs["mean_offset_px"],
        theirs["actions_per_1000px"],
    )
