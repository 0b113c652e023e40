"""The smallest studies that have a job of each step, but the two that only download."""

from contextlib import chdir
from pathlib import Path

import h5py
import numpy as np
from cluster.slurm import vqa_v2
from hallucination import samples
from ruamel.yaml import YAML

STEPS = """
images vqa_v2_questions own_questions questions pictures weights check
evidence boxes fixed_boxes corloc davies_bouldin head_frequency object_score
upstream features trained_features cnn_features true_features own_features pixels
segment segmentation probe parameters text head majority accuracy
chair_sample chair_truth pope_prompts mme_prompts object_maps replies latency chair pope mme
pope_questions true_maps shuffled_maps shared_answers decoder_answers
quick_scores views measurements draw page
""".split()  # noqa: SIM905

STUDIES = """
bare:
  extends: toy
  vqa: null
  discovery: {heads: null}
faults:
  extends: toy
  datasets:
    coco: {kind: coco, split: val2014, path: coco}
  models:
    SA: {image_size: 16, width: 0.125, steps: 2, batch_size: 2, warmup_steps: 0}
    CNN: {image_size: 64}
  questions: {per_image: 4}
  vqa: {models: [DINOv2, CNN], baselines: [majority], steps: 4, batch_size: 4}
  segmentation: {models: [SA]}
  probes: {models: [Ground truth, SA, CNN], steps: 2, batch_size: 4}
  discovery:
    cluster_sweep: {backbone: tiny, dataset: sprites, values: [2]}
    temperature_sweep: {backbone: tiny, dataset: sprites, values: [1.0]}
  scorecard: {datasets: [sprites], models: [DINOv2], scores: [masks], grid: 7}
  language_models:
    tiny: {source: language-model}
  hallucination:
    language_models: [tiny]
    decoders: [regular, guided]
    shards: 1
    chair: {dataset: coco, images: 2, max_new_tokens: 2, synonyms: synonyms.txt}
    pope: {dataset: coco, path: pope, images: 1, max_new_tokens: 1}
    mme: {path: mme, max_new_tokens: 1}
    efficiency: {language_model: tiny, images: 1}
asked:
  extends: faults
  datasets:
    coco: {path: outlined}
  hallucination:
    decoders: [regular, guided-true, guided-shuffled]
    mme: null
    pope: {path: null, build: {per_image: 1}, splits: [random], auc: true}
own:
  extends: toy
  datasets:
    vqa_v2: {path: vqa_v2}
    asked: {kind: own_questions, path: coco/questions.csv}
  backbones:
    vit: {source: vit}
  models:
    DINOv2: {backbone: vit}
    Mine: {kind: features, path: features.h5}
  vqa:
    datasets: [asked, vqa_v2]
    models: [DINOv2, Mine]
    exclude: [{datasets: [vqa_v2], models: [Mine]}]
"""
TABLE = "results/bare/object_dino/corloc.csv"
TARGETS = [
    *(TABLE, "results/bare/report.html", "results/bare/measurements.csv"),
    *("results/faults/report.html", "results/faults/measurements.csv", "results/own/accuracy.csv"),
    "results/asked/object_dino/pope.csv",
]


def add_studies(folder):
    for name, study in YAML().load(STUDIES).items():
        folder.set(f"studies.{name}", study)
    with chdir(folder.path):
        vqa_v2(Path("vqa_v2"))
        samples.pope(Path("pope"))
        samples.mme(Path("mme"))
        samples.outlined(Path("outlined"))
        Path("synonyms.txt").write_text(samples.SYNONYMS)
        names = sorted(file.name for file in samples.coco(Path("coco"), 10).rglob("*.jpg"))
        rows = [f"{name},Is it odd?,{['yes', 'no'][n % 2]}" for n, name in enumerate(names)]
        Path("coco/questions.csv").write_text("\n".join(["image,question,answer", *rows]))
        with h5py.File("features.h5", "w") as file:
            file["names"], file["tokens"] = names, np.ones((len(names), 4, 8))


def add_models():
    """Apart from the rest, since this imports torch."""
    from backbones.tiny import tiny_module
    from decoding.tiny import save_tiny

    save_tiny(Path("language-model"))
    tiny_module("hf-dinov2").save_pretrained("vit")
    colours = {"image_mean": [0.5] * 3, "image_std": [0.5] * 3}
    samples.write_json(Path("vit/preprocessor_config.json"), colours)
