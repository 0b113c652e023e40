"""`knn`: segmentation by nearest neighbours, as Hummingbird (Balažević et al., NeurIPS 2023).

A memory holds tokens of training images, each with its pixels' shares of each class. A token of a
test image mixes the shares of its nearest tokens there. It follows open-hummingbird-eval, except
that predicted classes are not matched to true ones, which flatters a small test set.
"""

from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor
from torch.nn.functional import normalize, pad

from objlens.backbones.maps import Slots
from objlens.config.progress import progress
from objlens.config.scores import Quick
from objlens.datasets.masks.annotated import Annotated, Example
from objlens.datasets.masks.truth import IGNORED
from objlens.datasets.sample import shuffled
from objlens.metrics.paired import Tally
from objlens.representations.segments import segments
from objlens.scores import semantic
from objlens.scores.augment import augmented
from objlens.scores.batch import Batch
from objlens.scores.models import Fixed, Model, Seen
from objlens.scores.scorer import Look
from objlens.scores.search import FAR, Index

NEIGHBOURS, TEMPERATURE = 30, 0.02
SIZE = 504  # which whole patches of 16 make 512
TURNS = 2
MOST_SHARES = 4  # classes that are remembered of a token
# Test tokens that are searched at once. Each search reads the memory, so a larger one takes more.
FEWEST_QUERIES, MOST_QUERIES = 2**13, 2**16


class Scorer(semantic.Scorer):
    @staticmethod
    def looks(data: Annotated, settings: Quick) -> tuple[Look, ...]:
        if not data.training:
            return (Look(),)
        if not data.published:
            return Look(training=True), Look()
        turns = range(TURNS) if settings.augment else [None]
        return *(Look(partial(view, turn=t), SIZE, training=True) for t in turns), Look(view, SIZE)

    def learn(self, seen: Seen, batch: Batch) -> None:
        if not isinstance(seen, Fixed):
            # As published, unlabelled pixels are remembered as background.
            true = self.columns(batch, 0 if self.setup.data.published else IGNORED)
            self._remember(self._units(seen), true, batch)

    def add(self, seen: Seen, batch: Batch) -> None:
        if not isinstance(seen, Fixed) and self.can_learn:
            tokens, true = self._units(seen), self.columns(batch)
            self.setup.shelf("queries").add(tokens)
            self.setup.shelf("truth").add(true)
            if not self.setup.data.training:
                self._remember(tokens, true, batch)

    def tallies(self) -> dict[str, Tally]:
        shelf = self.setup.shelf
        memory, queries, done = shelf("memory"), shelf("queries"), shelf("overlaps")
        if not memory:
            return {}
        self.remark = f"{len(memory):,} tokens in memory"
        if len(done) < len(queries):
            scratch = memory.file.with_name("sorted")
            self.search(Index(memory, scratch, self.setup.device))
            scratch.unlink(missing_ok=True)
        return {"knn_miou": self.tally()}

    def _units(self, seen: Tensor | Slots) -> NDArray[np.float16]:
        return normalize(self.tokens(seen), dim=-1, eps=1e-30).half().cpu().numpy()

    def _remember(self, tokens: np.ndarray, truth: NDArray[np.int16], batch: Batch) -> None:
        setup, shelf = self.setup, self.setup.shelf
        turns = max(len(self.looks(setup.data, setup.settings)) - 1, 1)
        images = len(setup.data.training.names if setup.data.training else setup.names)
        quota = max(setup.settings.memory // (images * turns), 1)
        for one, true, example in zip(tokens, truth, batch.examples, strict=True):
            met, pixels = semantic.pixels_by_token(true, one.shape[:2])
            shares = (pixels / pixels.sum(1, keepdim=True).clamp(min=1))[:, met >= 0]
            kept = rarest(shares, quota, (shuffled(example.name), len(shelf("kept"))))
            top, at = pad(shares[kept], (0, MOST_SHARES)).topk(MOST_SHARES)
            shelf("memory").add(one.reshape(len(shares), -1)[kept.numpy()])
            shelf("shares").add(top.half().numpy())
            shelf("columns").add(pad(met[met >= 0], (0, MOST_SHARES))[at].short().numpy())
            shelf("kept").add([len(kept)])

    def search(self, index: Index) -> None:
        """Score the images that are not yet scored."""
        shelf, device = self.setup.shelf, self.setup.device
        queries, truth, done = shelf("queries"), shelf("truth"), shelf("overlaps")
        shares, columns = (torch.from_numpy(shelf(n)[:]).to(device) for n in ("shares", "columns"))
        ends, grid = [0, *shelf("kept")[:].cumsum().tolist()], queries.shape[:2]
        apart = self.setup.data.training is not None
        at_once = min(max(len(shares) // 64, FEWEST_QUERIES), MOST_QUERIES)
        step = max(at_once // (grid[0] * grid[1]), 1)
        with progress("Searching", total=len(queries) - len(done), leave=False) as bar:
            for fold in self.folds():
                own = range(0) if apart else range(ends[fold.start], ends[fold.stop])
                for start in range(max(fold.start, len(done)), fold.stop, step):
                    asked = torch.from_numpy(queries[start : min(start + step, fold.stop)])
                    found = index.nearest(asked.to(device).float().flatten(0, 2), NEIGHBOURS, own)
                    cosines, rows = (each.view(len(asked), *grid, -1) for each in found)
                    for image, (near, row) in enumerate(zip(cosines, rows, strict=True), start):
                        true = truth[image : image + 1][0]
                        soft = votes(near, shares[row], columns[row], self.classes)
                        done.add([semantic.overlaps(true, best(soft, true.shape), self.classes)])
                    self.setup.save()
                    bar.update(len(asked))


def view(
    data: Annotated, name: str, model: Model, _settings: Quick, turn: int | None = None
) -> Example:
    """The whole image squashed to a square or, in a `turn` of the memory, a random part of it."""
    image, masks, _ = source = data.read(name, "spot")
    assert masks and masks.classes is not None
    box, side = (0, 0, *image.size), model.size
    if turn is not None:
        image, box = augmented(image, np.random.default_rng((shuffled(name), turn)))
    image = image.crop(box).resize((side, side), Image.Resampling.BILINEAR)
    # The reference takes the label at each pixel's corner, not at its centre.
    x, y = (box[at] + np.arange(side) * (box[at + 2] - box[at]) // side for at in (0, 1))
    return semantic.whole_view(name, source, image, masks.classes[y][:, x], masks.vague[y][:, x])


def rarest(shares: Tensor, count: int, seed: tuple[int, ...]) -> Tensor:
    """Up to `count` tokens that have a class, drawn to favour the image's small classes.

    Args:
        shares: (tokens, classes).
    """
    holds = (shares > 0).double()
    commonness = holds @ holds.sum(0)
    draws = torch.from_numpy(np.random.default_rng(seed).random(len(holds)))
    order = (draws * commonness).argsort()
    return order[commonness[order] > 0][:count]


def votes(cosines: Tensor, shares: Tensor, columns: Tensor, classes: int) -> Tensor:
    """(rows, columns, classes), from each token's neighbours.

    Args:
        cosines: (rows, columns, neighbours).
        shares, columns: (rows, columns, neighbours, some) of those neighbours' classes.
    """
    weights = (cosines / TEMPERATURE).softmax(-1) * (cosines > FAR)
    mixed = weights.new_zeros(*weights.shape[:2], classes)
    given = (weights[..., None] * shares).flatten(2)
    return mixed.scatter_add_(2, columns.flatten(2).long(), given)


def best(soft: Tensor, shape: tuple[int, ...]) -> NDArray[np.int64]:
    """Each pixel's class, from `votes` that are enlarged bilinearly."""
    # A pixel takes at least a quarter of one token's votes, so no weaker class can win.
    rivals = (soft.amax((0, 1)) >= soft.amax(2).min() / 4).nonzero()[:, 0]
    return rivals.cpu().numpy()[segments(soft[None, ..., rivals].permute(0, 3, 1, 2), shape)[0]]
