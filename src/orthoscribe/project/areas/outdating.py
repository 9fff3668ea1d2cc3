"""What becomes of a run's mask and crowns when something that they were made from changes."""

from collections.abc import Mapping

from orthoscribe.project.areas import models
from orthoscribe.project.storage.journal import Journal, State
from orthoscribe.project.storage.shapes import Areas

EARLIER = "earlier crowns.json"  # it is there while the crowns are those of a run that is out of date


def crowns_are_earlier(state: State) -> bool:
    """Return whether the crowns were kept for their corrections, though a run would now give others."""
    return bool(state.crowns) and EARLIER in state.files


def record_outdating(journal: Journal, kind: str, files: Mapping[str, bytes | None]) -> None:
    """Record a change of files, and remove the last run's result in the same action. Corrected crowns stay."""
    corrected = bool(journal.state.crowns) and journal.last_changes("crowns")[0].kind != "run"
    files = {**files, models.MASK: None, models.MASKS: None, EARLIER: b"true" if corrected else None}
    journal.record(kind, files=files, crowns=journal.state.crowns if corrected else Areas())
