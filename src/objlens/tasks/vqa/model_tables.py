"""Tables 1 to 5: the models, their sizes and their settings."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from objlens.config.models import Cnn, nature
from objlens.config.trained import Dinosaur, Steve
from objlens.report.measurements import LABELS, model_names
from objlens.report.output import Table
from objlens.representations.cnn_layers import LAYERS
from objlens.store.scores import read_scores


def summary(models: Sequence[Mapping[str, str]]) -> Table:
    """Table 1."""
    names = model_names(pd.DataFrame(models, columns=LABELS))
    rows = [(name, *nature(model["kind"])) for name, model in zip(names, models, strict=True)]
    data = pd.DataFrame(rows, columns=["Model", "Representation Type", "Training Regime"])
    return Table(data.fillna("Not known to objlens"))


def sizes(measurements: pd.DataFrame, origins: Mapping[str, Sequence[str | None]]) -> Table:
    """Table 2."""
    rows = []
    named = measurements.assign(name=model_names(measurements))
    for (model, name), group in named.groupby(["model", "name"], sort=False):
        millions = group.set_index("metric")["value"] / 1e6
        architecture, data, images = origins[str(model)]
        counts = (
            millions.get(f"parameters/{part}", float("nan")) for part in ("trained", "frozen")
        )
        rows.append((name, architecture, *counts, data, images))
    columns = [
        "Model",
        "Architecture",
        "Trained (M)",
        "Frozen (M)",
        "Pre-training Dataset",
        "Images",
    ]
    note = (
        "Millions of parameters, counted: those trained here, and those of a frozen image encoder. "
        "Buffers, such as attention masks, do not count. Pre-training is as its publishers state."
    )
    return Table(pd.DataFrame(rows, columns=columns), (note,), decimals=2)


def cnn(settings: Mapping[str, Cnn]) -> Table:
    """Table 3."""
    rows = [
        (name, *layer, "ReLU")
        for name, each in settings.items()
        for layer in LAYERS[each.image_size or 0]
    ]
    columns = ["Dataset", "Kernel Size", "Stride", "Output Channels", "Activation Function"]
    return Table(pd.DataFrame(rows, columns=columns), ("No convolution is padded.",))


def steve(settings: Mapping[str, Steve]) -> Table:
    """Table 4."""

    def rows(s: Steve) -> dict[tuple[str, str], Any]:
        return {
            ("Encoder", "Corrector Iterations"): s.iterations,
            ("Encoder", "Slot Size"): s.slot_size,
            ("Encoder", "MLP Hidden Size"): s.slot_size,
            ("Encoder", "Learning Rate"): s.learning_rate,
            ("Transformer Decoder", "Decoder Blocks"): s.decoder_blocks,
            ("Transformer Decoder", "Decoder Heads"): s.decoder_heads,
            ("Transformer Decoder", "Hidden Size"): s.slot_size,
            ("Transformer Decoder", "Dropout"): s.dropout,
            ("Transformer Decoder", "Learning Rate"): s.decoder_learning_rate,
            ("DVAE", "Learning Rate"): s.dvae_learning_rate,
            ("DVAE", "Patch Size"): "4×4 pixels",
            ("DVAE", "Vocabulary Size"): s.vocabulary,
            ("DVAE", "Temperature Start"): 1.0,
            ("DVAE", "Temperature End"): 0.1,
            ("DVAE", "Temperature Decay Steps"): s.temperature_steps,
        }

    notes = (
        "There is no predictor: it carries slots to the next frame, and an image has only one.",
        "On photographs, one more halving makes the DVAE's patches 8×8 pixels.",
    )
    return Table(_columns({name: rows(each) for name, each in settings.items()}), notes)


def dinosaur(settings: Mapping[str, Dinosaur], backbone: str, counts: Path) -> Table:
    """Table 5."""
    vit = {score.metric: int(score.value or 0) for score in read_scores(counts)}

    def rows(s: Dinosaur) -> dict[tuple[str, str], Any]:
        return {
            ("Training", "Steps"): s.steps,
            ("Training", "Batch Size"): s.batch_size,
            ("Training", "LR Warmup Steps"): s.warmup_steps,
            ("Training", "Peak LR"): s.learning_rate,
            ("Training", "Exp. Decay Half-Life"): s.half_life,
            ("Training", "Gradient Norm Clipping"): 1.0,
            ("ViT", "Architecture"): backbone,
            ("ViT", "Patch Size"): vit["patch_size"],
            ("ViT", "Feature Dim."): vit["width"],
            ("ViT", "Image Size"): s.image_size,
            ("ViT", "Cropping Strategy"): "Full",
            ("ViT", "Image Tokens"): vit["patches"],
            ("Decoder", "Type"): "MLP",
            ("Decoder", "Layers"): 4,
            ("Decoder", "MLP Hidden Dim."): s.decoder_size,
            ("Slot Attention", "Iterations"): s.iterations,
            ("Slot Attention", "Slot Dim."): s.slot_size,
            ("Slot Attention", "MLP Hidden Dim."): s.mlp_size,
        }

    return Table(_columns({name: rows(each) for name, each in settings.items()}))


def _columns(values: Mapping[str, Mapping[tuple[str, str], Any]]) -> pd.DataFrame:
    """A column for each data set, as text, so that no value is rounded."""
    keys = list(next(iter(values.values())))
    text = {name: [str(column[key]) for key in keys] for name, column in values.items()}
    return pd.concat(
        [pd.DataFrame(keys, columns=["Module", "Hyperparameter"]), pd.DataFrame(text)], axis=1
    )
