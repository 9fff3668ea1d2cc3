"""Making the legend of a teaching set, from the classes that its labels have."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from orthoscribe.errors import LabelError
from orthoscribe.geo.raster.masks.codes import is_colour
from orthoscribe.jobs.labels.class_fields import holds_kinds_of_thing
from orthoscribe.jobs.labels.class_key import ONE_TARGET, ClassKey, Mark
from orthoscribe.jobs.labels.class_names import BACKGROUND, UNLABELLED_NAMES, folded, listing, read_class_names
from orthoscribe.jobs.labels.sources import LabelSource, MaskSource, OutlineSource
from orthoscribe.jobs.teach.options import TeachOptions
from orthoscribe.legend import MOST_CLASSES, NODATA, Legend, MapClass


def class_key(sources: Sequence[LabelSource], options: TeachOptions, notes: list[str]) -> ClassKey:
    """Return the key by which the labels are read. Unless a legend is given, ground with no label is background."""
    field = options.class_field
    if isinstance(options.classes, Legend):
        return ClassKey.of(options.classes, class_field=field)
    if options.classes is not None:
        names = read_class_names(options.classes)
        return ClassKey(_legend_of([Mark(*pair) for pair in names.items()], field, notes), names, field)
    own = [each.mask.legend for each in sources if isinstance(each, MaskSource) and each.mask.legend]
    if options.one_target or (field is None and not any(legend.several for legend in own)):
        return ClassKey(own[0]) if own and len(set(own)) == 1 and not own[0].several else ONE_TARGET
    if field is None and len(set(own)) == 1:
        return ClassKey(own[0])
    marks = [Mark(str(each.value), each.name) for legend in own for each in legend.classes]
    if field is not None:
        outlined = [each for each in sources if isinstance(each, OutlineSource)]
        if not outlined and not own:
            raise LabelError("A mask has no fields. Name its values with --classes, in place of --class-field.")
        marks += [mark for each in outlined for mark in each.marks(field) if any(mark)]
        if not marks:
            raise LabelError(f"No polygon on the images has a value in the field '{field}'.")
    return ClassKey(_legend_of(marks, field, notes), field=field)


def with_background(legend: Legend, notes: list[str]) -> Legend:
    """Return the legend with a background. That is 0 in a result, so a class that has the value 0 gets another."""
    classes = list(legend.classes)
    if 0 in legend.values:
        place = legend.values.index(0)
        classes[place] = classes[place]._replace(value=_free_value(legend.values))
        notes.append(f"'{classes[place].name}' has the value {classes[place].value} in results: 0 is the background.")
    return Legend(tuple(classes), background=True)


def without_classes(key: ClassKey, names: Sequence[str], notes: list[str]) -> ClassKey:
    """Return the key without these classes, which have no labelled pixels."""
    kept = tuple(each for each in key.legend.classes if each.name not in names)
    if not kept:
        raise LabelError(f"No pixel of the images is labelled as any of {listing(key.legend.names)}.")
    notes.append(f"These classes have no labelled pixels, and were left out: {listing(list(names))}.")
    dropped = frozenset(map(folded, names))
    own_names = key.names or {str(each.value): each.name for each in key.legend.classes}
    legend = _legend(kept, notes, background=key.legend.background)
    return replace(key, legend=legend, names=own_names, dropped=dropped)


def _legend_of(marks: Sequence[Mark], field: str | None, notes: list[str]) -> Legend:
    """Each name is a class, in its commonest spelling. It keeps its lowest code as its value, if that fits."""
    spellings: dict[str, Counter[str]] = {}
    codes: dict[str, set[str]] = {}
    for mark, count in Counter(marks).items():
        name = mark.name or mark.code
        spellings.setdefault(folded(name), Counter())[name] += count
        codes.setdefault(folded(name), set()).add(mark.code)
    numbers = {
        name: sorted(int(code) for code in each if code.removeprefix("-").isdecimal()) for name, each in codes.items()
    }
    no_classes = UNLABELLED_NAMES | ({BACKGROUND} if numbers.get(BACKGROUND, [])[:1] in ([], [0]) else set())
    found = sorted(codes.keys() - no_classes, key=lambda name: (not numbers[name], numbers[name], name))
    names = {name: spellings[name].most_common(1)[0][0] for name in found}
    if not 1 <= len(found) <= MOST_CLASSES:
        raise LabelError(
            f"The labels have {len(found)} classes ({listing(list(names.values()))}), and a model can have from 1 to "
            f"{MOST_CLASSES}. To merge some, give their values the same name in the file that --classes gives."
        )
    values: dict[str, int] = {}
    for name in found:
        if fitting := [each for each in numbers[name] if 0 <= each < NODATA and each not in values.values()]:
            values[name] = fitting[0]
    moved = [name for name in found if name not in values]
    for name in moved:
        values[name] = _free_value(values.values())
    if any(numbers[name] for name in moved):
        changes = ", ".join(f"'{names[name]}' is {values[name]}" for name in moved)
        notes.append(f"Each class of a result has one value of its own from 0 to 254, so there {changes}.")
    classes: list[MapClass] = []
    for name in sorted(found, key=values.__getitem__):
        guessed = MapClass.named(values[name], names[name], {each.colour for each in classes})
        guessed = guessed._replace(things=guessed.things or holds_kinds_of_thing(field or ""))
        classes.append(guessed._replace(colour=min(filter(is_colour, codes[name]), default=guessed.colour)))
    return _legend(tuple(classes), notes, background=False)


def _legend(classes: tuple[MapClass, ...], notes: list[str], *, background: bool) -> Legend:
    """One class needs a background to be told from."""
    if len(classes) > 1:
        return Legend(classes, background)
    if not classes[0].value:
        notes.append(f"'{classes[0].name}' has the value 1 in results: 0 is the background.")
    return Legend((classes[0]._replace(value=classes[0].value or 1),), background=True)


def _free_value(taken: Iterable[int]) -> int:
    return min(set(range(1, NODATA)) - set(taken))
