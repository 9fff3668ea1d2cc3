"""Plain words for the actions in a project's history, so that undo and redo can say what they did."""

_WORDS = {
    "start": "starting a line",
    "extend": "extending a line",
    "resume": "continuing a line",
    "cut": "cutting a line back",
    "finish": "finishing a line",
    "accept": "accepting proposals",
    "reject": "rejecting a proposal",
    # Projects of format 2 have these two kinds for crowns as well as for lines.
    "delete": "a deletion",
    "split": "a split",
    "move": "moving a vertex",
    "remove vertex": "removing a vertex",
    "join": "joining two lines",
    "reverse": "reversing a line",
    "retrace": "retracing a stretch",
    "bridge": "marking or unmarking a bridge",
    "describe": "changing a line's name or class",
    "load layer": "loading the road layer",
    "mend": "mending a problem",
    "dismiss": "leaving a problem as it is",
    "target": "painting the target",
    "background": "painting other ground",
    "paint class": "painting a class",
    "erase": "erasing labels",
    "object": "outlining an object",
    "plot": "marking a plot",
    "add class": "adding a class",
    "change class": "changing a class",
    "remove class": "removing a class",
    "set background": "changing whether ground may be of no class",
    "teach": "teaching the model",
    "run": "the run on the whole image",
    "load model": "loading the model",
    "drop model": "dropping the model",
    "load heights": "loading the heights",
    "drop heights": "dropping the heights",
    "set least height": "changing the least height",
    "delete crowns": "deleting crowns",
    "split crowns": "splitting a crown",
    "merge crowns": "merging crowns",
    "merge": "merging crowns",
    "load points": "loading the sample's points",
    "load later image": "loading the later image",
    "answer": "answering a point",
    "take back answer": "taking back an answer",
}


def words_for(kind: str) -> str:
    """Return a phrase that can follow "Undid" or "Redid". A kind that has no words of its own is quoted."""
    return _WORDS.get(kind, f'the action "{kind}"')
