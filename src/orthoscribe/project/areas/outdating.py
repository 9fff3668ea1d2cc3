"""What becomes of a run's mask and crowns when something that they were made from changes."""

from collections.abc import Mapping
from typing import Unpack

from orthoscribe.project.areas import models
from orthoscribe.project.storage.journal import Journal, State
from orthoscribe.project.storage.shapes import Areas, ChangedAreas

EARLIER = "earlier crowns.json"  # it is there while the crowns are those of a run that is out of date


def crowns_are_earlier(state: State) -> bool:
    """Return whether the crowns were kept for their corrections, though a run would now give others."""
    return bool(state.crowns) and EARLIER in state.files


def corrected_crowns(journal: Journal) -> Areas:
    """Return all the crowns if any has been corrected since their run, and otherwise none."""
    crowns = journal.state.crowns
    return crowns if crowns and journal.last_changes("crowns")[0].kind != "run" else Areas()


def record_outdating(
    journal: Journal, kind: str, files: Mapping[str, bytes | None], **areas: Unpack[ChangedAreas]
) -> None:
    """Record a change of files and areas, and remove the last run's result with it. Corrected crowns stay."""
    corrected = bool(corrected_crowns(journal))
    result = dict.fromkeys((models.MASK, models.MASKS, models.FIGURES))
    files = {**files, **result, EARLIER: b"true" if corrected else None}
    if not corrected:
        areas["crowns"] = Areas()
    journal.record(kind, files=files, **areas)
