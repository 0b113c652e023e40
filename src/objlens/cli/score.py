"""`objlens score`: score results that were made anywhere. No model is loaded."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from objlens.errors import InputError

app = typer.Typer(help="Score results, from objlens or from elsewhere.", no_args_is_help=True)


@app.command()
def corloc(
    data: Annotated[Path, typer.Option(help="A VOC year's folder, or a COCO instances file.")],
    boxes: Annotated[Path, typer.Option(help='JSON: {"image.jpg": [x0, y0, x1, y1]}.')],
    split: Annotated[
        str | None, typer.Option(help="The split in a folder. For VOC, trainval unless given.")
    ] = None,
    only: Annotated[
        Path | None, typer.Option(help="Score only the images in this list, such as COCO20k's.")
    ] = None,
    given_only: Annotated[
        bool, typer.Option("--given-only", help="Score only the images that have a box.")
    ] = False,
) -> None:
    """The percentage of images whose box finds an object, at an IoU of 0.5 or more.

    An image without a box is a miss. An image without an object is left out, as in COCO20k.

    \b
    Example:
      objlens score corloc --data VOCdevkit/VOC2007 --boxes found/boxes.json
    """
    from objlens.datasets.boxes import pair, read_boxes, read_truth
    from objlens.metrics.corloc import hits

    given = read_boxes(boxes)
    truth = read_truth(data, split, only)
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

    correct = int(hits(map(predicted.get, scored), (truth[name] for name in scored)).sum())
    empty = [name for name in truth if not truth[name]]
    fate = "left out" if given_only else "counted as misses; --given-only leaves them out"
    _note(missing, len(with_objects), "images have no box", fate)
    _note(unknown, len(given), "names match no image", "ignored")
    _note(empty, len(truth), "images have no object", "left out")
    if predicted and all(abs(edge) <= 1 for box in predicted.values() for edge in box):
        print("No coordinate is above 1. Boxes are in pixels, not fractions.", file=sys.stderr)
    result = {"correct": correct, "images": len(scored), "corloc": 100 * correct / len(scored)}
    counts = {"missing": len(missing), "unmatched": len(unknown), "no_object": len(empty)}
    print(json.dumps(result | counts))


def _note(names: list[str], total: int, what: str, fate: str) -> None:
    if names:
        print(f"{len(names)} of {total} {what}, such as {names[0]!r}: {fate}.", file=sys.stderr)
