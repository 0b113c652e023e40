"""`objlens score`: score results that were made anywhere. No model is loaded."""

import json
from enum import StrEnum
from functools import partial
from operator import ne
from pathlib import Path
from typing import Annotated, Literal, cast

import typer

from objlens.cli.score_masks import Upright, masks
from objlens.config.errors import InputError, say
from objlens.config.hallucination import ChairFix

app = typer.Typer(
    help="Score results, from objlens or from elsewhere.\n\n\b\n"
    "Example:\n  objlens score corloc --data VOCdevkit/VOC2007 --boxes found/boxes.json",
    no_args_is_help=True,
)
app.command()(masks)

Key = Annotated[
    str | None, typer.Option(help="The key of the model's text, if it is not a usual one.")
]


class Fix(StrEnum):  # typer takes no list of Literal
    SINGULARS = "singulars"
    SYNONYMS = "synonyms"


@app.command()
def corloc(
    data: Annotated[
        Path, typer.Option(help="A VOC year's folder, a COCO file, or a folder of labels.")
    ],
    boxes: Annotated[
        Path, typer.Option(help='JSON: {"image.jpg": [x0, y0, x1, y1]}, or COCO\'s results.')
    ],
    split: Annotated[
        str | None, typer.Option(help="The split in a folder. For VOC, trainval unless given.")
    ] = None,
    only: Annotated[
        Path | None, typer.Option(help="Score only the images in this list, such as COCO20k's.")
    ] = None,
    given_only: Annotated[
        bool, typer.Option("--given-only", help="Score only the images that have a box.")
    ] = False,
    ids: Annotated[
        Literal["labels", "names"] | None,
        typer.Option(help="Whether a result's image_id is the labels' id, or the file's number."),
    ] = None,
    upright: Upright = None,
) -> None:
    """The percentage of images whose box finds an object, at an IoU of 0.5 or more.

    An image without a box is a miss. An image without an object is left out, as in COCO20k. Of
    several boxes in COCO's results format, the one with the highest score counts.

    \b
    Example:
      objlens score corloc --data VOCdevkit/VOC2007 --boxes found/boxes.json
    """
    from objlens.datasets.instances import is_fraction
    from objlens.datasets.photographs.boxes import pair, read_boxes, read_truth
    from objlens.metrics.corloc import hits

    annotated = read_truth(data, split, only, upright)
    given, truth = read_boxes(boxes, annotated, ids), annotated.boxes
    predicted, unknown = pair(given, truth, boxes)
    with_objects = [name for name in truth if truth[name]]
    if not with_objects:
        raise InputError(f"{data} has no image with an object. Give annotated data.")
    missing = [name for name in with_objects if name not in predicted]
    if unknown and not predicted:
        raise InputError(
            f"No name in {boxes} is an image of {data}: it has {unknown[0]!r}, where the data has "
            f"names such as {missing[0]!r}. Check the data set and the split."
        )
    scored = [name for name in with_objects if name in predicted or not given_only]
    if not scored:
        raise InputError(f"{boxes} has no box for an image with an object: nothing to score.")
    if any(map(is_fraction, predicted.values())) and max(map(max, predicted.values())) <= 2:
        raise InputError(f"{boxes}: its boxes are fractions of their images. Give pixels.")

    correct = int(hits(map(predicted.get, scored), (truth[name] for name in scored)).sum())
    empty = [name for name in truth if not truth[name]]
    fate = "left out" if given_only else "counted as misses; --given-only leaves them out"
    _note(missing, len(with_objects), "images have no box", fate)
    _note(unknown, len(given), "names match no image", "ignored")
    _note(empty, len(truth), "images have no object", "left out")
    result = {"correct": correct, "images": len(scored), "corloc": 100 * correct / len(scored)}
    counts = {"missing": len(missing), "unmatched": len(unknown), "no_object": len(empty)}
    print(json.dumps(result | counts))


@app.command()
def chair(
    captions: Annotated[
        Path, typer.Option(help="JSON or JSON Lines, with image_id and caption or the like.")
    ],
    objects: Annotated[
        list[Path],
        typer.Option(help='{"IMAGE ID": ["dog"]}, or COCO annotation files or their folder.'),
    ],
    synonyms: Annotated[
        Path | None, typer.Option(help="A class and its words a line. Else the original, fetched.")
    ] = None,
    fix: Annotated[
        list[Fix] | None,
        typer.Option(help="Mend a flaw of the reference scorer. May be repeated."),
    ] = None,
    trim: Annotated[bool, typer.Option("--trim", help="Drop an unfinished last sentence.")] = False,
    key: Key = None,
    details: Annotated[
        Path | None, typer.Option(help="Write each caption's objects here, as JSON Lines.")
    ] = None,
    objects_only: Annotated[
        bool, typer.Option("--objects-only", help="Accept a COCO file without human captions.")
    ] = False,
) -> None:
    """The percentage of captions (chair_s) and of mentions (chair_i) with an object not there.

    As in the reference scorer, what COCO's human captions mention is true as well. They are read
    from beside the instances file. Reasoning and Markdown are taken out of the captions;
    `reference` has the scores that the reference scorer gives.

    \b
    Example:
      objlens score chair --captions captions.jsonl --objects coco/annotations
    """
    from objlens.datasets.hallucination.chair import annotation_files, read_synonyms, read_truth
    from objlens.datasets.hallucination.outputs import read_captions
    from objlens.datasets.records import some
    from objlens.store.atomic import write_text
    from objlens.tasks.shared.official import SYNONYMS

    (given, file_names), files = read_captions(captions, key), annotation_files(objects)
    inputs = [captions, *files, *filter(None, [synonyms])]
    if details and (details.is_dir() or details.resolve() in map(Path.resolve, inputs)):
        raise InputError(f"--details would overwrite {details}. Give the name of a new file.")
    truth = read_truth(files, given, objects_only, file_names)
    classes = read_synonyms(synonyms or _official(SYNONYMS, "CHAIR's synonyms.txt", "--synonyms"))

    from objlens.metrics.chair import counts, formula, judge_both_ways
    from objlens.metrics.tally import pooled

    fixes = sorted({cast(ChairFix, each.value) for each in fix or ()})
    pairs = [(text, truth[image]) for image, text in given.items()]
    judged, written = judge_both_ways(pairs, classes, fixes, trim)
    if details:
        rows = (
            {
                "image_id": image,
                "caption": each.caption,
                "mentioned": [mention.name for mention in each.mentions],
                "hallucinated": [mention.name for mention in each.false],
                "objects": sorted(each.truth),
            }
            for image, each in zip(given, judged, strict=True)
        )
        write_text(details, "".join(f"{json.dumps(row)}\n" for row in rows))

    totals = {
        "captions": len(judged),
        "hallucinated_captions": sum(bool(each.false) for each in judged),
        "mentions": sum(len(each.mentions) for each in judged),
        "hallucinated_mentions": sum(len(each.false) for each in judged),
        "human_captions": sum(len(truth[image]["captions"]) for image in given),
    }
    if missing := [image for image in truth if image not in given]:
        say(f"{len(missing)} of {len(truth)} images have no caption: {some(missing)}.")
    if not totals["mentions"]:
        say("No caption mentions a listed object, so chair_i is given as 0.")
    scores = pooled(counts(judged), formula)
    result = scores | totals | {"missing": len(missing), "trim": trim, "fix": fixes}
    named = [[[each.name for each in c.mentions] for c in way] for way in (judged, written)]
    otherwise = _otherwise(sum(map(ne, *named)), "captions")
    print(json.dumps(result | otherwise | {"reference": pooled(counts(written), formula)}))


@app.command()
def pope(
    questions: Annotated[
        Path, typer.Option(help="One of POPE's files, or LLaVA's llava_pope_test.jsonl.")
    ],
    answers: Annotated[
        Path, typer.Option(help="JSON or JSON Lines, with question_id and answer or the like.")
    ],
    key: Key = None,
    given_only: Annotated[
        bool, typer.Option("--given-only", help="Score only the questions that have an answer.")
    ] = False,
    labels: Annotated[
        Path | None,
        typer.Option(
            help="The folder of coco_pope_SPLIT.json, for questions without labels. Else the files "
            "beside the questions, or the official ones, fetched."
        ),
    ] = None,
) -> None:
    """Accuracy, precision, recall, F1 and the share of yes, on one split of POPE or on all three.

    Answers are read as a person would read them, and one that says neither yes nor no is wrong.
    `reference` has the scores that the reference scorer gives.

    \b
    Example:
      objlens score pope --questions coco_pope_random.json --answers answers.jsonl
    """
    from objlens.datasets.hallucination.outputs import read_answers
    from objlens.datasets.hallucination.pope import read_questions, split_in
    from objlens.datasets.records import some
    from objlens.metrics.markup import meaning
    from objlens.metrics.pope import says_yes, split_scores

    asked = read_questions(questions, partial(_pope_labels, questions=questions, folder=labels))
    given, by_order = read_answers(answers, asked, key, split_in(questions))
    missing = [each for each in asked if each not in given]
    if missing and not given_only:
        raise InputError(
            f"{answers} lacks {len(missing)} of the {len(asked)} answers: {some(missing)}. "
            "Add them, or pass --given-only."
        )
    rows = [(asked[each].split, text, asked[each].label) for each, text in given.items()]
    scores = split_scores(rows, reference=False)
    if "mean" in scores:
        say("The first scores pool every answer. Papers give those under `splits`, or `mean`.")
    if by_order:
        say("The answers have no ids, so they are paired with the questions by their order.")
    if scores["unclear"]:
        say(f"{scores['unclear']:.1f}% of the answers say neither yes nor no, and are wrong.")
    if scores["accuracy"] == 100:
        say("Every answer is right. If the labels were read as answers, give --key.")
    if not scores["yes_ratio"]:
        say("No answer is yes, so precision is given as 0.")
    totals = {"questions": len(given), "missing": len(missing)}
    totals |= _otherwise(sum(meaning(text) != says_yes(text) for text in given.values()), "answers")
    print(json.dumps(scores | totals | {"reference": split_scores(rows, reference=True)}))


def _pope_labels(split: str, questions: Path, folder: Path | None) -> Path:
    """LLaVA keeps the official files in `coco/`, beside its questions."""
    name, near = f"coco_pope_{split}.json", folder or questions.parent
    for path in (near / name, near / "coco" / name):
        if path.is_file():
            say(f"The labels of the {split} split are those of {path}.")
            return path
    if folder:
        raise InputError(f"{folder} holds no {name}. Give the folder of POPE's three files.")
    return _official(f"pope {split}", f"POPE's {name}", "--labels")


def _official(release: str, what: str, flag: str) -> Path:
    """The workflow's copy if this is a study folder, else one in the user's cache."""
    from platformdirs import user_cache_path

    from objlens.datasets.fetch import OWN_COPY
    from objlens.tasks.shared import official
    from objlens.tasks.shared.steps.download import obtain

    (download,) = official.RELEASES[release].downloads
    cache = user_cache_path("objlens")
    for folder in (official.DOWNLOADS, cache):
        if (folder / download.target).is_file():
            return folder / download.target
    say(f"Fetching {what}, once. Without a network, give a copy with {flag}.")
    try:
        return obtain(download, cache)
    except InputError as error:
        remedy = f"or give your own copy with {flag}."
        raise InputError(str(error).replace(OWN_COPY, remedy)) from None


def _otherwise(count: int, what: str) -> dict[str, int]:
    if count:
        say(f"The reference scorer reads {count} {what} otherwise: `reference` has its scores.")
    return {"read_otherwise": count}


def _note(names: list[str], total: int, what: str, fate: str) -> None:
    if names:
        say(f"{len(names)} of {total} {what}, such as {names[0]!r}: {fate}.")
