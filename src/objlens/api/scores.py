"""The metrics, on values in memory. Scores are percentages."""

import os
from collections.abc import Iterable, Sequence, Sized
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from objlens.config.errors import InputError
from objlens.datasets.hallucination.chair import read_synonyms
from objlens.datasets.masks.pictures import numbered
from objlens.datasets.masks.truth import resized
from objlens.metrics import chair as captioning
from objlens.metrics import pope as polling
from objlens.metrics import segmentation
from objlens.metrics.corloc import hits
from objlens.metrics.tally import both_ways, pooled


def corloc(boxes: Sequence[ArrayLike | None], truths: Sequence[ArrayLike]) -> float:
    """The share of images whose one box has an IoU of 0.5 or more with one of their true boxes.

    Boxes are `x0 y0 x1 y1`. None is a miss, and an image with no true box is left out.
    """
    _paired(boxes, truths)
    kept = [at for at, truth in enumerate(truths) if np.size(truth)]
    if not kept:
        raise InputError("No image has a true box, so there is nothing to score.")
    for at in kept:
        one = boxes[at]
        if (one is not None and np.size(one) != 4) or np.shape(truths[at])[-1:] != (4,):
            raise InputError(
                f"Image {at} needs one box of 4 numbers, such as `found.boxes[0]`, and true boxes "
                "of shape (objects, 4)."
            )
    return 100 * float(hits((boxes[at] for at in kept), (truths[at] for at in kept)).mean())


def segmentation_scores(truth: ArrayLike, predicted: ArrayLike) -> dict[str, float]:
    """Foreground `ari`, `sc` and `msc` of one image's (height, width) labels.

    0 in `truth` is the background.
    """
    true, found = np.asarray(truth), np.asarray(predicted)
    if true.ndim != 2 or true.shape != found.shape or not true.size:
        raise InputError(f"Give two (height, width) arrays, not {true.shape} and {found.shape}.")
    # Numbered afresh, since labels may be large or negative.
    true, found = (np.unique(each, return_inverse=True)[1] for each in (true, found))
    return segmentation.segmentation_scores((true + 1) * (np.asarray(truth) != 0), found)


def mask_scores(truth: Any, predicted: Any, *, classes: Any = None) -> dict[str, float]:
    """`mbo_i`, `miou`, `fg_ari` and, with `classes`, `mbo_c`, averaged over a batch of images.

    Each argument is an array or tensor with the images first, or a list with one for each image.
    Images without an object count in `fg_ari` alone, as 100.

    Args:
        truth: (height, width) labels of objects. 0 is the background; negative ones are ignored.
        predicted: At any size, (rows, columns) labels or (masks, rows, columns) soft masks. Those
            are enlarged bilinearly, and each pixel then takes its strongest.
        classes: As `truth`, with a label for each class.
    """
    _paired(truth, predicted)
    if classes is not None:
        _paired(truth, classes)
    rows = []
    for at in range(len(truth)):
        true, found = _true_labels(truth[at], f"truth[{at}]"), _array(predicted[at])
        kinds = None if classes is None else _true_labels(classes[at], f"classes[{at}]")
        if kinds is not None and kinds.shape != true.shape:
            raise InputError(f"classes[{at}] is {kinds.shape}, and truth[{at}] {true.shape}.")
        if found.ndim == 3 and found.size:
            if len(found) == 1 or not np.isfinite(found).all():
                raise InputError(
                    f"predicted[{at}] needs two or more soft masks, all finite. Labels have the "
                    "shape (images, rows, columns)."
                )
            found = _strongest(found, true.shape)
        name = f"predicted[{at}]"
        found = resized(numbered(_labels(found, name), name), true.shape)
        rows.append(segmentation.mask_scores(true, found, kinds))
    return segmentation.mean_scores(rows)


def chair(
    captions: Sequence[str], objects: Sequence[Iterable[str]], *, synonyms: str | os.PathLike[str]
) -> dict[str, float]:
    """`chair_s`, `chair_i`, `recall` and `length` in words, without reasoning and Markdown.

    The reference scorer's, of the captions as written, stand beside them as `reference/NAME`.

    Args:
        objects: The classes in each caption's image.
        synonyms: A file with a class and its other names on each line.
    """
    _paired(captions, objects)
    known = ({"objects": [*names], "captions": []} for names in objects)
    pairs = [*zip(captions, known, strict=True)]
    judged = captioning.judge_both_ways(pairs, read_synonyms(Path(synonyms)))
    return pooled(np.hstack([*map(captioning.counts, judged)]), both_ways(captioning.formula))


def pope(answers: Sequence[str], labels: Sequence[bool | str]) -> dict[str, float]:
    """`accuracy`, `precision`, `recall`, `f1`, `yes_ratio` and `unclear`, as a person reads them.

    The reference scorer's stand beside them as `reference/NAME`. A label is a boolean, "yes" or
    "no".
    """
    _paired(answers, labels)
    meanings = {"yes": True, "true": True, "no": False, "false": False}
    words = [str(label).strip().lower() for label in labels]
    if strange := set(words) - set(meanings):
        raise InputError(f"A label is a boolean, 'yes' or 'no', not {min(strange)!r}.")
    pairs = [*zip(answers, map(meanings.__getitem__, words), strict=True)]
    counts = np.hstack([polling.counts(pairs, reference) for reference in (False, True)])
    return pooled(counts[None], both_ways(polling.formula))


def _paired(ours: Sized, truths: Sized) -> None:
    if isinstance(ours, str) or len(ours) != len(truths) or not len(ours):
        raise InputError("Give two lists of equal length, with at least one entry.")


def _array(values: Any) -> NDArray[Any]:
    """A tensor may be on a GPU, need gradients, or have a type that NumPy lacks."""
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        values = values.float() if values.is_floating_point() else values
    return np.asarray(values)


def _labels(values: Any, name: str) -> NDArray[np.int64]:
    labels = _array(values)
    if labels.ndim != 2 or not labels.size or labels.dtype.kind not in "biuf" or (labels % 1).any():
        raise InputError(
            f"{name} should be one image's whole-number labels, (height, width), and is "
            f"{labels.dtype} of shape {labels.shape}. Give a batch, even of one image."
        )
    return labels.astype(np.int64)


def _true_labels(values: Any, name: str) -> NDArray[np.int32]:
    labels = _labels(values, name)
    return np.where(labels > 0, numbered(labels, name) + 1, np.sign(labels)).astype(np.int32)


def _strongest(masks: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    import torch  # no other metric needs it

    from objlens.representations.segments import segments

    return segments(torch.tensor(masks[None].astype(np.float32)), shape)[0]
