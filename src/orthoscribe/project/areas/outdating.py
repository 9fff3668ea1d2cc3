"""What becomes of a run's mask and crowns when something that they were made from changes."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Unpack

from orthoscribe.project.areas import models
from orthoscribe.project.storage.journal import CORRECTIONS_OF_FORMAT_2, Journal, State
from orthoscribe.project.storage.shapes import Area, Areas, ChangedAreas, is_own

EARLIER = "earlier crowns.json"  # it is there while the crowns are those of a run that is out of date


def crowns_are_earlier(state: State) -> bool:
    """Return whether a run's crowns were kept for their corrections, though a run would now give others."""
    return len(state.crowns) > len(state.crowns.where(is_own)) and EARLIER in state.files


def corrected_crowns(journal: Journal) -> Areas:
    """Return all the polygons if any of a run's has been corrected since, and otherwise only the user's own."""
    state = journal.state
    changes = journal.last_changes("crowns")
    corrected = any(each.kind != "crown" for each in state.replaced.values())
    if corrected or (changes and changes[0].kind in CORRECTIONS_OF_FORMAT_2):
        return state.crowns
    return Areas(state.crowns.where(is_own))


def lasting_polygons(journal: Journal) -> list[Area]:
    """List the polygons that outlast a run: the user's own, and the crowns that a project of format 2 corrected."""
    crowns = journal.state.crowns
    changes = journal.last_changes("crowns")
    older = [crowns.get(number) for number, kind in changes if kind in CORRECTIONS_OF_FORMAT_2]
    return [*(replace(each, kind="corrected") for each in older if each), *crowns.where(is_own).values()]


def record_outdating(
    journal: Journal, kind: str, files: Mapping[str, bytes | None], **areas: Unpack[ChangedAreas]
) -> None:
    """Record a change of files and areas, and remove the last run's result with it. What the user did stays."""
    crowns = areas.get("crowns", journal.state.crowns)
    corrected = len(corrected_crowns(journal)) > len(journal.state.crowns.where(is_own))
    result = dict.fromkeys((models.MASK, models.MASKS, models.FIGURES, models.LATER))
    files = {**files, **result, EARLIER: b"true" if corrected else None}
    if not corrected:
        areas["crowns"] = Areas(crowns.where(is_own))
        areas["replaced"] = Areas(areas.get("replaced", journal.state.replaced).where(is_own))
    journal.record(kind, files=files, **areas)
