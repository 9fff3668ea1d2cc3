"""All that teaching learned."""

from dataclasses import dataclass, replace

import numpy as np

from orthoscribe.legend import Legend
from orthoscribe.segment.network import Network
from orthoscribe.segment.objects.splitter import Splitter
from orthoscribe.segment.operator import Library, Steps
from orthoscribe.segment.policies.novelty import NoveltyDetector
from orthoscribe.segment.policies.policy import Policy
from orthoscribe.segment.score_maps import depth_sequence

COARSE = "coarse"  # the policy for imagery without the fine texture that the others rely on
NOVEL = "novel"  # the policy for imagery unlike the taught, which relies on the cover network alone


@dataclass(frozen=True)
class Recipe:
    """The operators, networks and policies of a model: all that is needed to segment with it."""

    library: Library
    tones: np.ndarray  # of a typical taught image
    networks: dict[Steps, list[Network]]
    policies: dict[str, Policy]  # for each effort, and perhaps COARSE and NOVEL
    effort: str  # that it was taught with
    shifts: tuple[float, ...]  # added to each class's masks from that effort's policy, so that cover is not biased
    splitters: dict[int, Splitter]  # by the number of each class of things
    novelty_detector: NoveltyDetector
    legend: Legend

    def trimmed(self) -> "Recipe":
        """Return it without the operators and networks that no policy uses."""
        ways = [steps for policy in self.policies.values() for steps in policy.needs]
        ways += [depth_sequence(steps, self.networks) for steps in ways]
        used = [each for key, each in self.library.items() if any(key in way for way in ways)]
        networks = {key: each for key, each in self.networks.items() if any(way[: len(key)] == key for way in ways)}
        return replace(self, library=Library(used, self.library.step), networks=networks)
