"""Panels of what models see: their tokens as colours, their segments and box, and likeness."""

import base64
import io
import json
import math
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor, ImageFilter
from scipy import linalg

from objlens.metrics.corloc import hits
from objlens.report.gallery import address, encoded
from objlens.report.overlay import COLOURS
from objlens.report.verdicts import Verdict
from objlens.store.views import Sight, View, read_sights

STEPS = 127  # of a coordinate from 0 to 1, which then fits a byte
NEGLIGIBLE = 1e-6  # the squared length of what is left of a token
# No two labels share a colour, or their segments would pass for one.
MORE_COLOURS = [f"hsl({137 * at % 360}, 70%, {25 + at % 2 * 55}%)" for at in range(256)]
PALETTE = bytes(level for each in (*COLOURS, *MORE_COLOURS) for level in ImageColor.getrgb(each))


@dataclass(frozen=True)
class Panels:
    """A row of panels for each image, as `panels.html` lays them out.

    Attributes:
        thresholds: Those at which the reader may have the boxes cut.
        rounding: The most by which a cosine that the page computes is off.
    """

    title: str
    lead: str
    models: Sequence[str]
    rows: Sequence[Mapping[str, Any]]
    thresholds: Sequence[float]
    rounding: float

    def has(self, part: str) -> bool:
        """Whether any image or view has it."""
        views = (view for row in self.rows for model in row["models"] for view in model)
        return any(each.get(part) for each in (*self.rows, *views))


def panels(
    models: Sequence[str],
    sights: Sequence[Sight],
    title: str = "",
    lead: str = "",
    remarks: Sequence[str] | None = None,
    every_box: bool = True,
) -> Panels:
    """`remarks` stand under the images' names."""
    rows = [
        {
            "name": sight.name,
            "remark": remarks[at] if remarks else "",
            "photograph": encoded(sight.pixels),
            **_truth(sight),
            "models": [
                [_view(layer, each[layer], sight, every_box) for layer in sorted(each)]
                for each in sight.views
            ],
        }
        for at, sight in enumerate(sights)
    ]
    views = [view for row in rows for model in row["models"] for view in model]
    thresholds = sorted({float(at) for view in views for at in view.get("boxes", ()) if at})
    rounding = math.ceil(1000 * max(view.get("rounding", 0) for view in views)) / 1000
    return Panels(title, lead, models, rows, thresholds, rounding)


def of_report(
    verdicts: Sequence[Verdict], dataset: str, models: Sequence[str], views: Path
) -> Panels:
    """`models` are all that were scored on the data set, in the order that `views` refers to."""
    if not (shown := read_sights(views)).sights:
        return Panels(f"Pictures of {dataset}", "Its images were not at hand.", (), (), (), 0)
    verdict = next(v for v in verdicts if (v.data.name, v.metric) == (dataset, shown.metric))
    names = [verdict.standing(models[at]).entrant.name for at in shown.models]
    rival = f" against {names[1]}" if len(names) > 1 else ""
    lead = (
        f"First come the {verdict.data.noun} on which {names[0]} does worst{rival} in "
        f"{verdict.title}, and last the one on which it does best. They are extremes."
    )
    if len(names) < len(models):
        lead += f" Of the {len(models)} models, the first and its best rivals are shown."
    remarks = [  # an mBO stands under its segments
        f"{verdict.title}: " + ", ".join(f"{n} {v:.1f}" for n, v in zip(names, row, strict=True))
        for row in shown.values
        if shown.metric != "mbo_i"
    ]
    title = f"Where {names[0]} does worst and best on {dataset}"
    return panels(names, shown.sights, title, lead, remarks, every_box=False)


def _truth(sight: Sight) -> dict[str, Any]:
    """Its outlines, or else its boxes; and the place that is lit first, on the largest object."""
    if sight.objects is None or sight.objects.max() <= 0:
        boxes = sight.boxes.clip(0, 1)
        areas = (boxes[:, 2:] - boxes[:, :2]).prod(1)
        start = boxes[areas.argmax()].reshape(2, 2).mean(0) if areas.any() else (0.5, 0.5)
        return {"true_boxes": [*map(_inset, boxes[areas > 0])], "start": start}
    labels = sight.objects.clip(0)
    edges = np.zeros(labels.shape, bool)
    edges[1:] |= labels[1:] != labels[:-1]
    edges[:, 1:] |= labels[:, 1:] != labels[:, :-1]
    line = Image.fromarray(edges).convert("L")
    outline = Image.merge("LA", (line, line.filter(ImageFilter.MaxFilter(3))))
    points = np.argwhere(labels == np.bincount(labels[labels > 0]).argmax())
    middle = points[np.square(points - points.mean(0)).sum(1).argmin()]
    return {"outline": _png(outline), "start": (middle[::-1] + 0.5) / len(labels)}


def _view(layer: int, view: View, sight: Sight, every_box: bool) -> dict[str, Any]:
    found: dict[str, Any] = {"layer": layer}
    if view.tokens is not None:
        found |= _tokens(view.tokens) | {"unit": "means" if view.averaged else "tokens"}
    if view.segments is not None:
        picture = Image.fromarray(view.segments)
        picture.putpalette(PALETTE[: 3 * int(view.segments.max()) + 3])
        known = view.mbo is not None and not math.isnan(view.mbo)
        found |= {"segments": _png(picture), "mbo": f"mBO {view.mbo:.1f}" if known else "segments"}
    if view.boxes is not None:
        found["box"] = _box(view.boxes[0], sight.boxes)
        if every_box and len(view.boxes) > 1:
            others = {f"{each[0]:g}": _box(each, sight.boxes) for each in view.boxes}
            found["boxes"] = {"": found["box"], **others}
            found["boxes_json"] = json.dumps(found["boxes"], separators=(",", ":"))
    return found


def _tokens(tokens: NDArray[np.float16]) -> dict[str, Any]:
    """The rows of a Cholesky factor have the tokens' cosines, and up to half of it is zero."""
    unit = tokens.reshape(-1, tokens.shape[2]).astype(np.float32)
    cosines = unit @ unit.T
    factor, pivots, rank, _ = linalg.lapack.spstrf(cosines, lower=True, tol=NEGLIGIBLE)
    turned = np.tril(factor[:, :rank])[pivots.argsort()]
    steps = np.rint(STEPS * turned).clip(-STEPS, STEPS)
    rounded = steps / np.linalg.norm(steps, axis=1, keepdims=True).clip(1)
    packed = zlib.compressobj(strategy=zlib.Z_RLE)
    content = packed.compress(steps.T.astype(np.int8).tobytes()) + packed.flush()
    return {
        "shape": tokens.shape[:2],
        "tokens": base64.b64encode(content).decode(),
        "rounding": float(np.abs(rounded @ rounded.T - cosines).max()),
        "directions": _png(Image.fromarray(_colours(turned).reshape(*tokens.shape[:2], 3))),
    }


def _colours(turned: NDArray[np.float32]) -> NDArray[np.uint8]:
    """(tokens, 3): the first principal components, each stretched to fill a channel."""
    centred = np.pad(turned - turned.mean(0), ((0, 0), (0, 3)))
    last = centred.shape[1] - 1
    main = centred @ linalg.eigh(centred.T @ centred, subset_by_index=(last - 2, last))[1][:, ::-1]
    main *= np.copysign(1, (main**3).sum(0))  # the few tokens that stand out are the bright ones
    low, high = np.percentile(main, [2, 98], axis=0)
    return np.rint(255 * ((main - low) / np.maximum(high - low, 1e-3)).clip(0, 1)).astype(np.uint8)


def _box(row: NDArray[np.float64], truth: NDArray[np.float64]) -> tuple[str, str, str]:
    """Its place, its tone and its words."""
    threshold, box = row[0], row[1:]
    cut = "" if math.isnan(threshold) else f" at {threshold:g}"
    if not box.any():
        return "", "empty", f"no box{cut}"
    if not len(truth):
        return _inset(box), "plain", f"box{cut}"
    tone, word = ("right", "hit") if hits([box], [truth])[0] else ("wrong", "miss")
    return _inset(box), tone, word + cut


def _inset(box: NDArray[np.float64]) -> str:
    left, top, right, bottom = box.clip(0, 1)
    return " ".join(f"{round(100 * each, 2):g}%" for each in (top, 1 - right, 1 - bottom, left))


def _png(picture: Image.Image) -> str:
    picture.save(file := io.BytesIO(), "png")
    return address("image/png", file.getvalue())
