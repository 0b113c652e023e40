"""The study that each release stores: every step and kind, tiny, on generated data."""

from pathlib import Path

import h5py
import numpy as np
from hallucination import samples
from own import samples as own
from photographs import layouts
from PIL import Image
from scenes import sources
from scores import shapes
from store.study import write_text_model

PARAMS = """\
targets:
  - results/scenes/measurements.csv
  - results/scenes/accuracy.csv
  - results/photos/measurements.csv
  - results/own/measurements.csv
  - results/newer/measurements.csv
  - results/short/measurements.csv
  - results/counted/measurements.csv
  - results/dense/measurements.csv
  - results/page/report.html
datasets:
  sprites: {kind: sprites, train: 6, val: 2, test: 3, image_size: 32}
  coco: {kind: coco, split: val2014, path: data/coco}
  outlined: {kind: coco, split: val2014, path: data/outlined}
  voc: {kind: voc, year: 2007, path: data/VOCdevkit}
  voc12: {kind: voc_segmentation, train: train, path: data/VOC2012}
  ade20k: {kind: ade20k, path: data/ade20k}
  clips: {kind: davis, path: data/clips}
  folds: {kind: own_boxes, path: data/shapes/instances.json}
  vqa_v2: {kind: vqa_v2, path: data/vqa_v2}
  asked: {kind: own_questions, path: data/own/questions.csv}
  boxed: {kind: own_boxes, path: data/own/boxes.json}
  told: {kind: own_scenes, path: data/own/scenes.json, image_size: 32}
  clevr6: &few {kind: clevr_with_masks, path: data/clevr.tfrecords, image_size: 32,
                train: 2, val: 1, test: 1}
  clevrtex: {<<: *few, kind: clevrtex, path: data/tex}
  multi_dsprites: {kind: multi_dsprites, path: data/dsprites.tfrecords,
                   train: 2, val: 1, test: 1}
  library: {kind: oc_library, dataset: multi_dsprites, path: data/library.hdf5,
            train: 2, val: 1, test: 1}
backbones:
  tiny: {source: "timm:test_vit", weights: random}
  convnet: {source: "timm:test_resnet", weights: random}
  vit: {source: data/vit}
  factory: {source: "python:data/factory.py:build"}
  coarse: {source: "python:data/factory.py:coarse"}
text_models:
  t5: {source: data/t5, weights: random}
language_models:
  tiny: {source: data/language-model}
models:
  ViT: {kind: vit, backbone: vit, image_size: 32}
  Finer: {kind: vit, backbone: vit, image_size: 64}
  ResNet: {kind: resnet, backbone: convnet, image_size: 96}
  Own: {kind: encoder, backbone: factory, image_size: 16}
  Coarse: {kind: encoder, backbone: coarse, image_size: 96}
  File: {kind: features, path: data/own/features.h5}
  KL: {kind: ldm, latent: kl, weights: random, image_size: 48}
  Slots: {kind: object_dino_slots, backbone: vit, image_size: 32}
  Segments: {kind: segment_slots, backbone: vit, image_size: 32}
  Truth: {kind: ground_truth}
  CNN: {kind: cnn}
  MultiCNN: {kind: multi_cnn, slots: 2}
  SA: &toy {kind: sa, image_size: 16, width: 0.125, steps: 3, batch_size: 2,
            warmup_steps: 0}
  ResNet SA: {<<: *toy, kind: resnet_sa, grid: 8}
  MONet: {<<: *toy, kind: monet}
  SPACE: {<<: *toy, kind: space, image_size: 32, grid: 4, glimpse_size: 8}
  STEVE: {<<: *toy, kind: steve, slot_size: 16, decoder_blocks: 1, vocabulary: 16}
  VAE: {<<: *toy, kind: vae}
  DINOSAUR: {kind: dinosaur, backbone: vit, image_size: 32, slot_size: 8, mlp_size: 8,
             decoder_size: 8, steps: 3, batch_size: 2, warmup_steps: 0}
methods:
  object-dino: &method {kind: object-dino, backbone: vit, size: 64, clusters: 2}
  objlens: {kind: objlens, backbone: vit, size: 64, objects: 4}
  objlens-2: {kind: objlens-2, backbone: vit, size: 64, objects: 4}
  lost: {kind: lost, backbone: vit, size: 64, fit: area}
  tokencut: {kind: tokencut, backbone: vit, size: 64, fit: area}
  maskcut: {kind: maskcut, backbone: vit, size: 64, fit: area}
  dino-seg: {kind: dino-seg, backbone: vit, size: 64, fit: area, head: 1}
decoders:
  regular: {kind: regular}
  guided: {kind: guided}
  vcd: {kind: vcd}
  opera: {kind: opera, beams: 2, candidates: 2}
  dola: {kind: dola}
  guided-true: {kind: guided, control: true-masks}
  guided-shuffled: {kind: guided, control: shuffled}
  halc: {kind: halc, detector: {source: data/detr}, detector_size: 64, scorer: null}
  woodpecker: {kind: woodpecker, detector: {source: data/detr}, detector_size: 64,
               rewriter: {source: data/rewriter}, correction: cut}
studies:
  page:
    discovery: {datasets: [sprites], methods: [object-dino]}
    scorecard: {datasets: [sprites], models: [Finer, SA], grid: 7}
  scenes:
    questions: {per_image: 8}
    vqa: &vqa
      {datasets: [sprites], models: [ViT, CNN, MultiCNN], baselines: [majority, question-only],
       text_model: t5, depths: [2], steps: 4, batch_size: 4}
    segmentation: {models: [Slots, SA, ResNet SA, MONet, SPACE, STEVE, VAE, DINOSAUR]}
    probes: {models: [Truth, SA, CNN, ResNet, KL, Slots, VAE], steps: 3, batch_size: 2}
  photos:
    discovery:
      datasets: [coco]
      images: 3
      methods: [object-dino, objlens, lost, tokencut, maskcut, dino-seg]
      heads: &sample {backbone: vit, dataset: coco, images: 3}
      cluster_sweep: {<<: *sample, values: [2]}
      temperature_sweep: {<<: *sample, values: [1.0]}
    hallucination:
      language_models: [tiny]
      decoders: [regular, guided, vcd, opera]
      shards: 1
      chair: {dataset: coco, images: 2, max_new_tokens: 4}
      pope: {dataset: coco, path: data/pope, images: 1, max_new_tokens: 1}
      mme: {path: data/mme, max_new_tokens: 1}
      efficiency: {language_model: tiny, images: 1}
  newer:
    scorecard: {datasets: [sprites], models: [Finer, SA], grid: 7}
    segmentation: {datasets: [sprites], models: [Segments]}
    discovery: {datasets: [coco], images: 3, methods: [objlens-2]}
    hallucination:
      language_models: [tiny]
      decoders: [regular, dola, guided-true, guided-shuffled, halc, woodpecker]
      shards: 1
      chair: {dataset: outlined, images: 1, max_new_tokens: 4}
      pope: {dataset: outlined, build: {per_image: 1}, images: 2, max_new_tokens: 1, auc: true}
  short:
    datasets:
      sprites: {max_objects: 3, scale: 1.3, ground: plain, camouflage: true}
    models:
      SA: &local {initialisation: local}
      ResNet SA: {<<: *local, encoder_learning_rate: 0.0001}
      MONet: {<<: *local, mixture: pixels, optimiser: muon}
      SPACE: {slots: 1, mixture: pixels, colours: full, box_logit: 0}
      STEVE: *local
    questions: {per_image: 30, balance: words}
    vqa:
      <<: *vqa
      models: [Truth]
      baselines: [family-majority]
      optimiser: muon
      initialisation: matching
      operand_loss: 1
      cooldown: 0.5
    segmentation: {models: [SA, ResNet SA, MONet, SPACE, STEVE], tiles: true}
  own:
    discovery:
      {datasets: [boxed, voc, clevr6, clevrtex, multi_dsprites, library], methods: [lost]}
    questions: {per_image: 4}
    vqa:
      <<: *vqa
      datasets: [asked, vqa_v2, told]
      models: [Own, File]
      baselines: [majority]
      depths: [1]
      only: [{datasets: [asked]}, {models: [majority]}]
  dense:
    scorecard:
      datasets: [voc12, ade20k, voc, clips, folds]
      models: [Coarse]
      scores: [corloc, knn, linear, tracking]
      random_weights: false
      grid: 7
  counted:
    questions: {templates: data/templates}
    vqa:
      <<: *vqa
      datasets: [sprites, vqa_v2]
      models: [ViT]
      baselines: [question-only]
      steps: 600000 # so long a study checks the paper's counts first
      overrides: [{where: {}, steps: 4}]
"""
# Drawn by no test, but planned, for the steps that only they need.
MORE_TARGETS = ("results/scenes/table2.csv",)

FACTORY = """\
import torch


def build():
    torch.manual_seed(0)
    return torch.nn.Conv2d(3, 8, 8, 8)


def coarse():
    torch.manual_seed(0)
    return torch.nn.Conv2d(3, 8, 24, 24)
"""


def write_classes(data):
    """Four photographs of rectangles, whose colour is their class, as COCO, VOC and ADE20K."""
    shapes.photographs(data / "shapes", 4)
    for number, file in enumerate(sorted(data.glob("shapes/*.png"))):
        image, split = Image.open(file), ("training", "validation")[number // 2]
        labels = (np.array(image)[:, :, None] == shapes.COLOURS).all(3) @ np.uint8([1, 2, 3])
        for name, picture in (
            (f"VOC2012/JPEGImages/{number}.jpg", image),
            (f"VOC2012/SegmentationClass/{number}.png", Image.fromarray(labels)),
            (f"VOC2012/SegmentationObject/{number}.png", Image.fromarray(labels)),
            (f"ade20k/images/{split}/{number}.jpg", image),
            (f"ade20k/annotations/{split}/{number}.png", Image.fromarray(labels + 1)),
        ):
            (data / name).parent.mkdir(parents=True, exist_ok=True)
            picture.save(data / name)
    (lists := data / "VOC2012/ImageSets/Segmentation").mkdir(parents=True)
    (lists / "train.txt").write_text("0\n1\n")
    (lists / "val.txt").write_text("2\n3\n")


def write_data():
    from backbones.tiny import tiny_module
    from decoding.tiny import save_tiny
    from decoding.tiny_parts import save_part
    from questions.test_template_files import TEMPLATE, folder_of
    from scores.test_tracking import videos

    data = Path("data")
    write_text_model(data / "t5")
    save_tiny(data / "language-model")
    save_part(data / "detr", "detr")
    save_part(data / "rewriter", "t5")
    tiny_module("hf-dinov2").save_pretrained(data / "vit")
    colours = {"image_mean": [0.5] * 3, "image_std": [0.5] * 3}
    samples.write_json(data / "vit/preprocessor_config.json", colours)
    samples.write_json(data / "generator/model_index.json", {})
    (data / "factory.py").write_text(FACTORY)

    folder_of(data / "templates", TEMPLATE)
    samples.coco(data / "coco", 6)
    samples.outlined(data / "outlined")
    samples.pope(data / "pope")
    samples.mme(data / "mme")
    # Where the download would have put it, so that none is started.
    (data / "downloads/chair").mkdir(parents=True)
    (data / "downloads/chair/synonyms.txt").write_text(samples.SYNONYMS)
    layouts.voc(data)
    write_classes(data)
    videos(data / "clips", frames=3)
    answers = [("yes/no", "yes"), ("yes/no", "no"), ("number", "1"), ("number", "2")]
    layouts.vqa(data / "vqa_v2", [(n % 7, *answers[n * n % 11 % 4]) for n in range(40)])

    names = own.photographs(10, data / "own/photos")
    asked = [("Is it bad?", "no"), ("A cage?", "yes"), ("Is it faded?", "grey")]
    rows = [[f"photos/{name}", *pair] for name in names for pair in asked]
    (data / "own/questions.csv").write_text(own.csv_text(rows))
    own.coco_file(names, data / "own/boxes.json")
    own.scenes_file(names, data / "own/scenes.json")
    with h5py.File(data / "own/features.h5", "w") as file:
        file["names"], file["tokens"] = names, np.random.default_rng(0).random((10, 4, 8), "f")

    sources.write_tfrecords(data / "clevr.tfrecords", map(sources.clevr_record, sources.renders(5)))
    sources.write_clevrtex(data / "tex", sources.renders(20, True))
    drawn = sources.dsprites(160)
    sources.write_tfrecords(data / "dsprites.tfrecords", map(sources.dsprites_record, drawn))
    rows, images = [sources.dsprites_rows(d) for d in drawn], [d.image for d in drawn]
    sources.write_library(data / "library.hdf5", rows, images, [d.labels for d in drawn])
