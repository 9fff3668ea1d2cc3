"""The numbers of the default method. Lengths are in cells, a step is 2 cells, and angles are in radians."""

from dataclasses import dataclass

from orthoscribe.online import KernelClassifier


@dataclass(frozen=True)
class GuidedSettings:
    """The settings were chosen on training tiles, where none is sensitive. The first four switch parts off."""

    prior: bool = True
    learning: bool = True
    change_detection: bool = True
    queue: int = 6

    lift: float = 1.0  # of faint ridges: see `Evidence.around`

    # Running: see `beam`.
    break_even: float = 0.18  # the evidence at which a step neither gains nor loses
    enough: float = 0.35  # more evidence than this adds little, so at a fork the straighter road wins
    turn_cost: float = 14.0
    drawdown: float = 7.0  # the most that a gap may lose; a step on nothing loses 1
    end_evidence: float = 0.2  # a run's tail is given back as far as this, or half of the road's evidence
    plain_evidence: float = 0.25  # on which a run that would end may take a tight turn instead
    longest_hidden: float = 50.0  # see `hidden`

    # Ending at a through road: see `tracking`.
    bend: float = 0.5
    through_evidence: float = 0.27

    # Setting out from a first click.
    through_merit: float = 0.15
    clear: float = 0.95  # the second-best road may have this share of the best one's merit

    # Connecting: see `linking`.
    contrast: float = 0.6
    beside: float = 4.0  # a click within this of a run or a ridge moves the line over, and is on no other road

    # Centring.
    stiffness: float = 4.0  # of a link
    straightness: float = 2.5  # of a run

    # Learning.
    gamma: float = 1.0
    decay: float = 0.002  # for each on-road example
    c_labelled: float = 0.5
    c_unlabelled: float = 0.02
    epsilon: float = 0.2
    budget: int = 160

    # Weighing the prior against the learner: see `adaptation`.
    good_fit: float = 0.36
    poor_fit: float = 0.19
    lead: float = 0.13  # over the prior, beyond which the learner takes a share however well the prior fits
    second_opinion: float = 0.36  # the evidence with which the learner may carry on a run that the prior has ended

    # Change detection.
    delta: float = 1.4
    patience: float = 3.0  # steps of full doubt that stop a run
    vouching: float = 0.25  # the prior's evidence at which a change casts no doubt

    def learner(self) -> KernelClassifier:
        """Return a new, untaught learner with these settings."""
        return KernelClassifier(
            self.gamma, 1.0, self.decay, self.c_labelled, self.c_unlabelled, self.epsilon, self.budget
        )
