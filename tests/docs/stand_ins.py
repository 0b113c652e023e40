"""Tiny data and tiny random models, under the names that the manual uses."""

import io
import json
import shutil
import string
from functools import cache
from pathlib import Path

import timm
import torch
import transformers
from decoding.tiny import save_tiny
from decoding.tiny_parts import save_part
from hallucination import samples
from photographs.layouts import voc, vqa
from PIL import Image
from questions.plain import as_json
from ruamel.yaml import YAML
from scores import shapes
from tokenizers import Tokenizer, models

from objlens.benchmarks.questions import CLEVR6, random_scenes
from objlens.config.shipped import shipped
from objlens.store.found import write_found
from objlens.tasks.shared import official

SIZES = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 2}
SETTINGS = {
    "datasets.sprites": {"kind": "sprites", "train": 8, "val": 2, "test": 4},
    "datasets.voc12.path": "VOCdevkit",
    "datasets.vqa_v2.path": "vqa",
    "datasets.coco_val.path": "coco",
    "studies.toy": {"extends": "demo"},
    "studies.smoke.backbones.resnet50": {"source": "timm:test_resnet", "weights": "random"},
    "studies.smoke.vqa.steps": 2,
}


def save_model(repository, folder):
    """What the hub would give for a repository."""
    torch.manual_seed(0)
    owner, name = repository.split("/")
    if owner == "timm":
        timm.models.save_for_hf(timm.create_model(name), folder, safe_serialization=True)
    elif name.startswith(("SmolVLM", "Qwen2-VL")):
        save_tiny(folder, "qwen2_vl" if owner == "Qwen" else "idefics3")
    elif name.startswith(("detr", "flan-t5")):
        save_part(folder, "detr" if owner == "facebook" else "t5")
    elif name.startswith("t5"):
        sizes = {"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 1, "num_heads": 2}
        config = transformers.T5Config(vocab_size=len(string.printable), **sizes)
        transformers.T5EncoderModel(config).save_pretrained(folder)
        letters = models.BPE({letter: code for code, letter in enumerate(string.printable)}, [])
        spelling = transformers.PreTrainedTokenizerFast(tokenizer_object=Tokenizer(letters))
        spelling.save_pretrained(folder)
    else:
        config = transformers.Dinov2Config(patch_size=14, **SIZES)
        transformers.Dinov2Model(config).save_pretrained(folder)


@cache
def settings(studies=None):
    """The shipped `params.yaml` on the stand-ins, perhaps with only some of its studies."""
    yaml, text = YAML(typ="safe"), io.StringIO()
    yaml.default_flow_style = yaml.representer.sort_base_mapping_type_on_output = False
    params = yaml.load(shipped("params.yaml"))
    for key, value in SETTINGS.items():
        *parents, last = key.split(".")
        node = params
        for parent in parents:
            node = node[parent]
        node[last] = value
    params["studies"] = {name: params["studies"][name] for name in studies or params["studies"]}
    yaml.dump(params, text)
    return text.getvalue()


def fill_study():
    """The current folder is one that `objlens init` made."""
    Path("params.yaml").write_text(settings())
    _photographs()
    _data_sets()
    _outputs()


def _photographs():
    names = ["cat.jpg", "garden/dog.jpg", *(f"{number}.jpg" for number in range(4))]
    for seed, name in enumerate(["cat.jpg", "kitchen.jpg", *(f"photos/{n}" for n in names)]):
        samples.photograph(Path(name), seed)


def _data_sets():
    voc(Path(), year=2007)
    voc(Path(), year=2012)
    vqa(Path("vqa"), [(1, "yes/no", "yes"), (2, "number", "2")])
    samples.coco(Path("coco"))
    shutil.copy("coco/annotations/instances_val2014.json", ".")
    samples.pope(Path())
    samples.instances(Path("my_instances.json"), [["cat", "dog", "bed"], ["car", "bus", "kite"]])
    Path("CLEVR_val_scenes.json").write_text(
        json.dumps({"scenes": as_json(random_scenes(CLEVR6, 2, 0))})
    )
    [download] = official.RELEASES[official.SYNONYMS].downloads
    synonyms = official.DOWNLOADS / download.target
    synonyms.parent.mkdir(parents=True)
    synonyms.write_text(samples.SYNONYMS)


def _outputs():
    """What other programs, or an earlier command, would have written."""
    boxes = {"a.jpg": [0, 0, 20, 30], "b.jpg": [0, 0, 9, 9]}
    samples.write_json(Path("lost_boxes.json"), boxes)
    write_found(Path("found"), {name: {"boxes": [box]} for name, box in boxes.items()})
    Path("runs").mkdir(exist_ok=True)
    torch.save({"model": timm.create_model("test_vit").state_dict()}, "runs/last.pth")
    parts = {part: timm.create_model("test_vit").state_dict() for part in ("student", "teacher")}
    torch.save(parts, "runs/dino.pth")
    captions = [{"image_id": image, "caption": "A cat."} for image in range(1, 9)]
    samples.write_lines(Path("captions.jsonl"), captions)
    shapes.photographs(Path("val"))
    Path("predicted").mkdir()
    for file in Path("val").glob("*.png"):
        Image.open(file).quantize(4).save(Path("predicted", file.name))
    answers = [{"question_id": number, "answer": "Yes"} for number in range(1, 7)]
    samples.write_lines(Path("answers.jsonl"), answers)
