"""Train a representation on a data set's training images. Stores `curve/` and `weights/`."""

from pathlib import Path

import numpy as np

from objlens.backbones.device import autocast
from objlens.config.trained import Domain, TrainedModel
from objlens.datasets.sceneset import SceneSet
from objlens.metrics.segmentation import foreground_ari
from objlens.representations.fit import fit, read_inputs
from objlens.representations.segments import segments
from objlens.store import hdf5
from objlens.store.rows import nearby
from objlens.store.runs import write_run
from objlens.tasks.shared.trained import open_trained, readers

# The learning curve looks at no more validation images than this.
CURVE_IMAGES = 32


def run(
    out: Path,
    *,
    images: Path,
    root: Path | None,
    model: TrainedModel,
    domain: Domain,
    seed: int,
    tokens: Path | None,
    precision: str,
    checkpoint: Path,
) -> None:
    """Validation is only recorded: the last step's weights are kept."""
    scenes = SceneSet(images, root)
    trained, source = open_trained(images, root, model, domain, seed, tokens)

    def evaluate() -> dict[str, float]:
        if not (model.has_masks and scenes.has_masks):
            return {}
        rows = scenes.splits["val"][:CURVE_IMAGES]
        truth = np.stack([scenes.mask(row) for row in rows])
        with autocast(trained.device, precision):
            masks = trained.encode(read_inputs(trained, source, rows), decode=True).masks
        assert masks is not None
        scores = list(map(foreground_ari, truth, segments(masks, truth.shape[1:])))
        return {"val_ari": 100 * float(np.mean(scores))}

    with nearby(source, [scenes.splits["train"]]) as near:
        curve = fit(
            trained,
            near,
            scenes.splits["train"],
            precision=precision,
            checkpoint=checkpoint,
            evaluate=evaluate,
            workers=readers(source) - 1 if trained.device.type == "cuda" else 0,
        )
    with hdf5.create(out, "upstream") as file:
        write_run(file, curve, trained.state_dict())
