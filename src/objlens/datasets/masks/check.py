"""Check labels against their photographs, before any model runs, and say what counts."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from objlens.config.errors import InputError, say
from objlens.config.progress import progress
from objlens.datasets.images import Glance, glances, left_out, refuse_unreadable
from objlens.datasets.imageset import write_photographs
from objlens.datasets.masks.annotated import Annotated
from objlens.datasets.masks.copies import Copies
from objlens.datasets.masks.placement import Placement, is_outside
from objlens.datasets.masks.source import Inspected, Note, Source
from objlens.datasets.masks.video import Video
from objlens.datasets.records import some
from objlens.datasets.sample import sample

READ_AS = (Note.BRUSHED, Note.RECOLOURED, Note.KEPT_COPIES)


@dataclass
class Checked:
    """`kept` are the images that count, and `omitted` the others, with the reason."""

    source: Source
    kept: dict[str, Inspected] = field(default_factory=dict)
    omitted: dict[str, Note] = field(default_factory=dict)

    @property
    def notes(self) -> Counter[Note]:
        found = Counter(self.omitted.values()) + Counter({Note.UNLABELLED: self.source.unlabelled})
        for each in self.kept.values():
            found.update(each.notes)
        return found

    def line(self) -> str:
        notes, kept = self.notes, self.kept.values()
        objects, crowds = sum(each.objects for each in kept), sum(each.crowds for each in kept)
        counts = {"image": len(kept), "object": objects, "crowd": crowds}
        parts = [_counted(counts)]
        if empty := sum(not each.objects for each in kept):
            parts[0] += f"; no object in {empty:,} of the images"
        dropped = [f"{n} ({notes[n]:,})" for n in Note if notes[n] and n not in READ_AS]
        parts.append(f"Left out: {', '.join(dropped) or 'nothing'}")
        parts += [f"Read {notes[note]:,} {note}" for note in READ_AS if notes[note]]
        return f"{self.source.path}: {'. '.join(parts)}."

    def named(self, reason: Note) -> list[str]:
        return sorted(name for name, why in self.omitted.items() if why is reason)


def check(
    source: Source, names: Iterable[str], count: int | None = None, skip_unreadable: bool = False
) -> Checked:
    """Check images in the order of their sample, until `count` are kept. Print nothing."""
    found, copies, placement = Checked(source), Copies(source.root), Placement(source)
    order, faults, done = sample(names, None), {}, 0
    wanted = min(count or len(order), len(order))
    with progress("Checking labels", total=wanted, leave=False) as bar:
        while more := order[done : done + wanted - len(found.kept)]:
            done += len(more)
            for name, seen in glances({name: source.root / name for name in more}):
                before = len(found.kept)
                if isinstance(seen, Glance):
                    _add(name, seen, found, copies, placement)
                else:
                    faults[name], found.omitted[name] = seen, Note.UNREADABLE
                bar.update(len(found.kept) - before)
    refuse_unreadable(dict(sorted(faults.items())), done, skip_unreadable)
    placement.judge()
    if (
        not any(each.objects or each.crowds for each in found.kept.values())
        and not source.published
    ):
        raise InputError(
            f"{source.path} has no object in the {done:,} images that were checked. Give labels "
            "that have some."
        )
    return found


def report(
    source: Source, names: Iterable[str], count: int | None = None, skip_unreadable: bool = False
) -> Checked:
    """`check`, and print its line."""
    found = check(source, names, count, skip_unreadable)
    say(found.line())
    return found


def report_videos(videos: Iterable[Video]) -> None:
    """Read every frame and mask, and print a line."""
    counts, faults, unmasked = Counter[str](), {}, 0
    for video in progress("Checking labels", videos, leave=False):
        for name, seen in glances({str(file): file for file in video.frames}):
            if isinstance(seen, Glance):
                video.require_size(seen.size[::-1], Path(name))
            else:
                faults[name] = seen
        for number in video.masks:
            video.labels(number)
        counts.update(video=1, frame=len(video.frames), object=len(video.objects))
        unmasked += len(video.frames) - 1 - len(video.masks)
    refuse_unreadable(faults, counts["frame"], False, "Replace them.")
    dropped = f"frames without a mask ({unmasked:,})" if unmasked else "nothing"
    say(f"{video.masks[0].parents[1]}: {_counted(counts)}. Left out: {dropped}.")


def checked(annotated: Annotated, count: int | None, skip_unreadable: bool = False) -> Annotated:
    """With only the images that count. The line is printed."""
    if annotated.video:
        report_videos(map(annotated.video, annotated.sample(count)))
    if annotated.source is None:
        return annotated
    found = report(annotated.source, annotated.names, count, skip_unreadable)
    return replace(annotated, names=list(found.kept))


def store(
    out: Path,
    source: Source,
    names: Collection[str],
    split: str,
    skip_unreadable: bool,
    skipped: Iterable[str] = (),
) -> list[str]:
    """Check and store a data set, in the order of `names`. Gives what tables say of it.

    Args:
        skipped: Unreadable photographs of another split.
    """
    found = report(source, names, skip_unreadable=skip_unreadable)
    truth = {n: found.kept[n].boxes for n in names if n in found.kept and found.kept[n].boxes}
    if not truth:
        raise InputError(f"No image of the split '{split}' has a box. Choose an annotated split.")
    unreadable = [*found.named(Note.UNREADABLE), *skipped]
    omitted = {reason: found.named(reason) for reason in (Note.COPIES, Note.OUTSIDE)}
    write_photographs(
        out,
        list(truth),
        {split: range(len(truth))},
        list(truth.values()),
        source.upright is not False,
        unreadable,
        [name for each in omitted.values() for name in each],
    )
    others = (
        f"{why} left out ({len(each):,}): {some(each)}." for why, each in omitted.items() if each
    )
    return [*left_out(unreadable), *others]


def _counted(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{n:,} {what}{'s' * (n != 1)}" for what, n in counts.items())


def _add(name: str, seen: Glance, found: Checked, copies: Copies, placement: Placement) -> None:
    source = found.source
    size = seen.size if source.upright is False else seen.upright_size
    labels = source.inspect(name, size)
    if source.published:
        placement.measure(name, size, labels)
        labels.notes[Note.KEPT_COPIES] += copies.is_same_file(name, seen)
        found.kept[name] = labels
        return
    if rival := copies.twin(name, seen, size, labels.boxes):
        # Copies get longer names, so this is most likely the original.
        loser = max(name, rival, key=lambda n: (n == name and not labels.boxes, len(n), n))
        if labels.boxes and not found.kept[rival].boxes:
            loser = rival
        found.omitted[loser] = Note.COPIES
        if loser == rival:
            copies.rename(rival, name)
            del found.kept[rival]
            found.kept[name] = labels
        return
    placement.measure(name, size, labels)
    placement.look(name, seen, size, labels)
    if labels.boxes and all(is_outside(box, size) for box in labels.boxes):
        found.omitted[name] = Note.OUTSIDE
    else:
        copies.add(name, seen, size, labels.boxes)
        found.kept[name] = labels
