"""Made-up scores for whatever a figure's plan asks for, so that it is drawn without training."""

import random
from importlib import import_module

import numpy as np

from objlens.engine.published import ITEMS
from objlens.report.measurements import read_measurements
from objlens.report.style import style
from objlens.store import hdf5
from objlens.store.scores import Score, write_scores

ATTRIBUTES = {"clevr6": "Shape Color Material Size", "clevrtex": "Shape Size"}
PROPERTIES = {
    "clevr6": "accuracy/size accuracy/material accuracy/shape accuracy/color r2/x r2/y",
    "clevrtex": "accuracy/size accuracy/material accuracy/shape r2/x r2/y",
}
SPRITE_PROPERTIES = "accuracy/shape r2/x r2/y r2/scale r2/rgb"
IMAGES = {"multi_dsprites_40k": 1.3, "multi_dsprites_80k": 1.2, "multi_dsprites_160k": 1.1}
BASELINES = {"majority": 27.0, "question-only": 45.0}


def noise(*key):
    """From -1 to 1, and the same for the same key."""
    return random.Random(repr(key)).uniform(-1, 1)


def categories(dataset):
    if dataset.startswith("vqa_v2"):
        return ["Number", "Yes/No"]
    attributes = ATTRIBUTES.get(dataset, "Shape Color Size").split()
    asked = [f"{kind} {name}" for kind in ("Compare", "Query") for name in attributes]
    return ["Exist", "Count", "Less", "Greater", "Equal", *asked]


def accuracy(dataset, model, depth=None, seed=None, category=None):
    if model in BASELINES:
        return BASELINES[model] + noise(dataset, seed, category)
    error = 20 + 15 * noise(model) + 3 * noise(model, dataset[:8])
    error = error * IMAGES.get(dataset, 1) * (1 + 0.6 / depth) + 0.6 * noise(dataset, model, seed)
    return 100 - error * (1 + 0.3 * noise(model, category) * bool(category))


def upstream(dataset, model, seed, metric):
    value = 60 - 20 * noise(model) + 15 * noise(model, metric) + 3 * noise(dataset, model, seed)
    return value / 1e4 if metric == "mse" else value


def gflops(model, depth):
    return depth * 10 ** (noise(model, "tokens") * 0.6 - 1.5)


def scores(labels):
    dataset, model, depth, seed = map(labels.get, ("dataset", "model", "depth", "seed"))
    if labels["task"] == "vqa":
        found = {"accuracy": accuracy(dataset, model, depth, seed), "f1": 1.0}
        found |= {
            f"accuracy/{name}": accuracy(dataset, model, depth, seed, name)
            for name in categories(dataset)
        }
        return found | ({"gflops": gflops(model, depth)} if depth else {})
    if labels["task"] == "probe":
        names = PROPERTIES.get(dataset, SPRITE_PROPERTIES).split()
        names += ["adjusted_r2/x", *(f"floor/{name}" for name in names)]
    else:
        names = ["ari", "sc", "msc", *["mse"] * ("DINO" not in model)]
    return {name: upstream(dataset, model, seed, name) for name in names}


def curve(labels, steps):
    at = np.linspace(0, steps, 21)[1:]
    last = accuracy(*map(labels.get, ("dataset", "model", "depth", "seed")))
    return {"step": at.astype(int), "val_accuracy": last * (1 - 0.5 * (1 - at / steps) ** 4)}


def drawn(study, number, folder, scores=scores):
    """The figure's Plot. `scores` maps a measurement's labels to its metrics and values."""
    drawing = ITEMS[f"figure{number}"].plan(study)
    arguments, entries = dict(drawing.arguments), []
    for index, each in enumerate(drawing.measurements):
        entries.append({"labels": each.labels, "scores": folder / f"{index}.json"})
        found = scores(each.labels).items()
        write_scores(
            entries[-1]["scores"], [Score(m, v, 0 if v is None else 900) for m, v in found]
        )
    if entries:
        arguments["measurements"] = read_measurements(entries)
    arguments.pop("questions", None)  # no file of them is made
    if "runs" in arguments:
        arguments["runs"] = [dict(run) for run in arguments["runs"]]
    for index, run in enumerate(arguments.get("runs", ())):
        steps, run["run"] = run["run"].arguments["training"].steps, folder / f"{index}.h5"
        with hdf5.create(run["run"], "answers") as file:
            for name, values in curve(run["labels"], steps).items():
                file[f"curve/{name}"] = values
    module, name = drawing.function.rsplit(".", 1)
    with style():
        return getattr(import_module(f"objlens.tasks.{module}"), name)(**arguments)
