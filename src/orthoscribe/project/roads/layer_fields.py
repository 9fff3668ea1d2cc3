"""What the fields of a project's loaded layer say about its lines."""

from orthoscribe.project.roads.revising import LAYER
from orthoscribe.project.storage.journal import State


def filled_fields(state: State, row: int) -> int:
    """Count the columns that are neither null nor empty text in a row of the loaded layer, with its id and shape."""
    from orthoscribe.geo.vector.revising.layer import Layer  # Arrow is slow to import

    values = (column[row] for column in Layer.from_bytes(state.files[LAYER]).table.columns)
    return sum(value.is_valid and str(value) != "" for value in values)
