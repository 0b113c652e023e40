"""A user's questions about photographs. No image is on both sides of the split."""

from collections.abc import Iterable
from itertools import accumulate, pairwise
from pathlib import Path

from objlens.config.errors import InputError, say
from objlens.config.own_data import OwnQuestions
from objlens.datasets.images import readable
from objlens.datasets.imageset import ImageSet, write_photographs
from objlens.datasets.own import own_images
from objlens.datasets.own.own_images import SPLITS, labels_path
from objlens.datasets.own.question_rows import Row, read_rows
from objlens.datasets.questionset import QuestionWriter

MAX_ANSWERS, MAX_CATEGORIES = 30_000, 100

locate = own_images.image_folder


def files(settings: OwnQuestions, root: Path) -> list[Path]:
    return [labels_path(settings), *{root / row.image for row in found_rows(settings, root)}]


def write(settings: OwnQuestions, root: Path, out: Path) -> None:
    rows = found_rows(settings, root)
    paths = {row.image: root / row.image for row in rows}
    _, skipped = readable(paths, settings.skip_unreadable)
    rows = [row for row in rows if row.image not in skipped]
    digests = own_images.digests((row.image for row in rows), root)
    if rows[0].split:
        split = _given_split(rows, digests, labels_path(settings))
    else:
        split = own_images.seeded_split(digests, settings.seed, labels_path(settings))
    parts = [sorted(name for name in split if split[name] == part) for part in SPLITS]
    names = [name for part in parts for name in part]
    spans = (range(*ends) for ends in pairwise([0, *accumulate(map(len, parts))]))
    splits = dict(zip(SPLITS, spans, strict=True))
    write_photographs(out, names, splits, upright=True, skipped=skipped)


def write_questions(settings: OwnQuestions, images: ImageSet, out: Path) -> None:
    """Answers that differ in letter case are one. Those that training lacks come last."""
    assert images.root is not None
    path, place = labels_path(settings), {name: row for row, name in enumerate(images.names())}
    skipped = set(images.skipped())
    rows = [row for row in found_rows(settings, images.root) if row.image not in skipped]
    rows.sort(key=lambda row: place[row.image])
    blank = "Other" if any(row.category for row in rows) else "All"
    rows = [row._replace(category=row.category or blank) for row in rows]
    train, val, test = ([r for r in rows if place[r.image] in images.splits[s]] for s in SPLITS)

    known = _spellings(row.answer for row in train)
    answers = known | {
        k: v for k, v in _spellings(r.answer for r in test).items() if k not in known
    }
    categories = _spellings(row.category for row in rows)
    if len(answers) > MAX_ANSWERS or len(categories) > MAX_CATEGORIES:
        raise InputError(
            f"{path} has {len(answers):,} answers and {len(categories):,} categories. The limits "
            f"are {MAX_ANSWERS:,} and {MAX_CATEGORIES}. Merge some."
        )
    unseen = [row for row in test if row.answer.casefold() not in known]
    seen, val = ([row for row in part if row.answer.casefold() in known] for part in (test, val))
    if not seen:
        raise InputError(
            f"{path}: no test question has an answer that a training question has, and a head "
            "chooses among those. Use short answers that recur, or more images."
        )
    # Without validation questions the learning curve uses test questions. It selects nothing.
    parts = {("train",): train, ("val",): val, ("test",) if val else ("val", "test"): seen}

    answer, category = ({key: i for i, key in enumerate(names)} for names in (answers, categories))
    names = [*answers.values()], [*categories.values()]
    with QuestionWriter(out, *names, choices=len(known)) as writer:
        for splits, part in [*parts.items(), (("test",), unseen)]:
            if part:
                writer.append(
                    splits,
                    [place[row.image] for row in part],
                    [row.question for row in part],
                    [answer[row.answer.casefold()] for row in part],
                    [category[row.category.casefold()] for row in part],
                )
    say(
        f"objlens: {path}: {len(train):,} training questions with {len(known):,} answers, and "
        f"{len(test):,} test questions, of which {len(unseen):,} have another answer and count as "
        "wrong."
    )


def found_rows(settings: OwnQuestions, root: Path) -> list[Row]:
    """With each image named by its path from `root`."""
    rows = read_rows(path := labels_path(settings))
    found = own_images.find((row.image for row in rows), root, path)
    return [row._replace(image=found[row.image]) for row in rows]


def _given_split(rows: list[Row], digests: dict[str, bytes], path: Path) -> dict[str, str]:
    first: dict[bytes, Row] = {}
    for row in rows:
        if (other := first.setdefault(digests[row.image], row)).split != row.split:
            raise InputError(
                f"{path}: {other.image} is in {other.split} on {other.place}, and the same "
                f"image is in {row.split} on {row.place}. Keep each image in one split, or "
                "remove the column."
            )
    splits = {row.split for row in rows}
    if "train" not in splits or len(splits) < 2:
        raise InputError(f"{path} needs both train and test rows. Add them, or remove the column.")
    renamed = {} if "test" in splits else {"val": "test"}
    return {row.image: renamed.get(row.split, row.split) for row in rows}


def _spellings(texts: Iterable[str]) -> dict[str, str]:
    """The first spelling of each text, under its lower case, in alphabetical order."""
    return dict(sorted({text.casefold(): text for text in reversed(list(texts))}.items()))
