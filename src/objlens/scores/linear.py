"""`linear`: segmentation by logistic regression on each token, as CAPI (Darcet et al., 2025).

A token's label is its commonest pixel's, and its prediction covers all its pixels. The penalty is
chosen on a part of the training images, and the classifier is then fitted to them all.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from objlens.config.scores import Quick
from objlens.datasets.masks.annotated import Annotated, Example
from objlens.datasets.masks.truth import resized
from objlens.metrics.paired import Tally
from objlens.scores import semantic
from objlens.scores.batch import Batch
from objlens.scores.logistic import Classifier, Regression
from objlens.scores.models import Fixed, Model, Seen
from objlens.scores.scorer import Look

SIZE = 224
PENALTIES = np.logspace(-6, 5, 8).tolist()  # scikit-learn's C, so a larger one penalises less
# CAPI holds out a tenth. Of a few images, that would leave the choice to chance.
HELD_OUT, FEW_HELD_OUT = 10, 25


class Scorer(semantic.Scorer):
    """The training images, if any, lie on the shelves before those that are scored."""

    @staticmethod
    def looks(data: Annotated, settings: Quick) -> tuple[Look, ...]:
        if not data.training:
            return (Look(),)
        look = Look(view, SIZE) if data.published else Look()
        return replace(look, training=True), look

    def learn(self, seen: Seen, batch: Batch) -> None:
        self.add(seen, batch)

    def add(self, seen: Seen, batch: Batch) -> None:
        if isinstance(seen, Fixed) or not self.can_learn:
            return
        tokens, truth = self.tokens(seen), self.columns(batch)
        counted = (semantic.pixels_by_token(true, tokens.shape[1:3]) for true in truth)
        self.setup.shelf("tokens").add(tokens.cpu().numpy())
        self.setup.shelf("truth").add(truth)
        labels = [met[pixels.argmax(1)].where(pixels.any(1), -1) for met, pixels in counted]
        self.setup.shelf("labels").add(torch.stack(labels).short().numpy())

    def tallies(self) -> dict[str, Tally]:
        shelf = self.setup.shelf
        images, done, chosen = len(shelf("tokens")), shelf("overlaps"), shelf("chosen")
        if not images:
            return {}
        first = images - len(self.setup.names)
        for number, fold in enumerate(self.folds()):
            if len(done) >= fold.stop:
                continue
            learnt = [range(first)] if first else [range(fold.start), range(fold.stop, images)]
            if len(chosen) == number:
                chosen.add([self._choose(learnt)])
                self.setup.save()
            path = [each for each in PENALTIES if each <= chosen[:][number]]
            classifier = self._fit(learnt, path)
            done.add(self._overlaps(classifier, range(first + fold.start, first + fold.stop)))
            self.setup.save()
        self.remark = "C = " + " or ".join(f"{each:.2g}" for each in np.unique(chosen[:]))
        return {"linear_miou": self.tally()}

    def _choose(self, learnt: list[range]) -> float:
        """The penalty with the best mIoU on the first images, when fitted to the others."""
        part, *others = filter(None, learnt)
        count = len(part) + sum(map(len, others))
        if count < 2:
            return PENALTIES[len(PENALTIES) // 2]
        held = max(count // HELD_OUT, min(count // 4, FEW_HELD_OUT), 1)

        def judge(classifier: Classifier) -> float:
            return np.nan_to_num(semantic.mean_iou(self._overlaps(classifier, part[:held])).value)

        return self._regression([part[held:], *others]).best(PENALTIES, judge)

    def _fit(self, learnt: Sequence[range], path: Sequence[float]) -> Classifier:
        regression = self._regression(learnt)
        return regression.refined(regression.path(path)[-1], path[-1])

    def _regression(self, learnt: Sequence[range]) -> Regression:
        tokens, labels = self.setup.shelf("tokens"), self.setup.shelf("labels")

        def read() -> Iterator[tuple[Tensor, Tensor]]:
            for block in (block for part in learnt for block in tokens.blocks(part)):
                x, y = (torch.from_numpy(s[block]).to(self.setup.device) for s in (tokens, labels))
                yield x.flatten(0, 2), y.flatten().long()

        return Regression(read)

    def _overlaps(self, classifier: Classifier, images: range) -> np.ndarray:
        tokens, truth, counts = self.setup.shelf("tokens"), self.setup.shelf("truth"), []
        for block in tokens.blocks(images):
            found = classifier(torch.from_numpy(tokens[block]).to(self.setup.device))
            for labels, true in zip(found.cpu().numpy(), truth[block], strict=True):
                rows, columns = semantic.tokens_of_pixels(true.shape, labels.shape)
                counts.append(semantic.overlaps(true, labels[rows][:, columns], self.classes))
        return np.array(counts)


def view(data: Annotated, name: str, model: Model, _settings: Quick) -> Example:
    image, masks, _ = source = data.read(name, "spot")
    assert masks and masks.classes is not None
    size = model.size, model.size
    labels = (resized(each, size) for each in (masks.classes, masks.vague.astype(np.int32)))
    return semantic.whole_view(name, source, image.resize(size, Image.Resampling.BICUBIC), *labels)
