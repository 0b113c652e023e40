"""Object maps and their overlays, and `objlens describe`, with tiny models."""

import sys

import numpy as np
import pytest
import torch
from backbones.tiny import tiny_module
from decoding.tiny import save_tiny, tiny_model
from decoding.tiny_parts import save_part
from discovery.planted import blobs, discover, tiny_vit
from matplotlib import colormaps
from PIL import ExifTags, Image
from torch.nn.functional import interpolate, normalize

from objlens.cli.main import main
from objlens.config.decoders import Guided, Regular
from objlens.config.methods import DinoSeg, FixedBox, Lost, MaskCut, ObjectDino, Objlens, TokenCut
from objlens.decoding.decode import generate
from objlens.decoding.maps import object_maps
from objlens.decoding.overlay import highlight
from objlens.decoding.request import Reply, Request, request_for
from objlens.discovery.extraction import extract_evidence
from objlens.engine.code import code_hashes
from objlens.store.object_maps import read_maps, write_maps


def map_of(image, method, vit=None):
    return dict(object_maps([("key", image)], method, vit))["key"]


@pytest.mark.parametrize("layers", ["all", "last"])
def test_object_dinos_map_is_the_chosen_heads_inverted_column_means(layers):
    vit, method = tiny_vit("hf-dino"), ObjectDino(size=64, clusters=2, layers=layers)
    passes = (next(extract_evidence([(0, blobs(i))], vit, method.evidence)) for i in range(20))
    done = next(each for each in passes if each.evidence["chosen"][0, :-1].any())
    image, chosen, maps = done.batch.images[0], done.evidence["chosen"][0], []

    def keep(layer, *qkv):
        units = normalize(torch.cat(qkv)[:, :, vit.prefix_tokens :].double(), dim=-1)
        if layers == "all" or layer == vit.layers - 1:
            maps.append((units @ units.mT / 60).softmax(-1).mean(0)[chosen[layer]])

    vit.visit(done.batch.pixels, keep)
    means = torch.cat(maps).mean((0, 1)).view(8, 8).numpy()
    expected = 1 - (means - means.min()) / np.ptp(means)
    assert map_of(image, method, vit) == pytest.approx(expected * (expected >= 0.6), abs=1e-3)


@pytest.mark.parametrize(
    "method",
    [
        Objlens(size=64),
        Lost(size=64, centre=True),
        TokenCut(size=64, centre=True),
        MaskCut(size=64, centre=True),
        DinoSeg(size=64, head=0),
    ],
    ids=lambda method: method.kind,
)
def test_another_methods_map_is_its_best_mask(method):
    vit, images = tiny_vit(), [blobs(1), blobs(2, (50, 100)), blobs(3)]
    maps = dict(object_maps(enumerate(images), method, vit))
    for index, objects in enumerate(discover(images, vit, method)):
        assert not objects.degenerate
        assert (maps[index] == objects.masks[0]).all()


def test_the_number_of_objects_asked_for_changes_no_map():
    vit, image, method = tiny_vit(), blobs(1), Objlens(size=64)
    (objects,) = discover([image], vit, method)
    assert objects.masks.any(0).sum() > objects.masks[0].sum()
    assert (map_of(image, method, vit) == map_of(image, Objlens(size=64, objects=1), vit)).all()


def test_a_degenerate_image_has_no_highlight():
    assert not map_of(blobs(1), TokenCut(size=64, threshold=-1), tiny_vit()).any()


def test_padding_is_cut_from_a_map():
    vit, method = tiny_vit(), Objlens(size=64, fit="pad", objects=1)
    images = [blobs(seed, (41, 25)) for seed in range(6)]
    masks = torch.from_numpy(np.array([each.masks for each in discover(images, vit, method)]))
    expected = interpolate(masks.float(), (32, 48), mode="bicubic", antialias=True)
    expected = expected[:, 0, :25, :41].numpy()
    painted = [Image.fromarray(map_of(image, method, vit)).resize((41, 25)) for image in images]
    assert expected.max() > 0.8
    assert np.array(painted) == pytest.approx(expected, abs=0.1)


@pytest.mark.parametrize("fit", ["area", "pad"])
def test_a_mask_in_pixels_is_not_enlarged_and_is_stored_in_little_room(fit, tmp_path):
    found = map_of(blobs(0, (41, 25)), Objlens(size=64, fit=fit), tiny_vit())
    write_maps(tmp_path / "maps.h5", {"a": found})
    assert found.size < 400**2 and (tmp_path / "maps.h5").stat().st_size < 50_000
    assert np.array_equal(read_maps(tmp_path / "maps.h5", ["a"])["a"], found)


def test_a_fixed_box_needs_no_backbone():
    found = map_of(blobs(0), FixedBox(share=0.5))
    assert found.mean() == 0.25 and found[25:75, 25:75].all()


def test_the_overlays_colours():
    grey, values = Image.new("RGB", (3, 1), (100, 100, 100)), np.float32([[0, 0.5, 1]])
    jet = np.array([[0, 0, 127], [124, 255, 121], [127, 0, 0]])
    assert np.asarray(highlight(grey, values, "jet"))[0] == pytest.approx(50 + jet / 2, abs=1)
    red = [[100, 100, 100], [100, 100, 100], [193, 40, 40]]
    assert np.asarray(highlight(grey, values, "red"))[0].tolist() == red


def test_jet_is_matplotlibs_to_the_byte():
    values = np.float32([[np.nan, -0.1, 1.1, *np.linspace(0, 1, 4097)]])
    colours = Image.fromarray(colormaps["jet"](values, bytes=True)).convert("RGB")
    for shade in (100, 101):  # halving drops one bit
        image = Image.new("RGB", colours.size, (shade,) * 3)
        assert highlight(image, values, "jet") == Image.blend(image, colours, 0.5)


def test_a_change_to_one_decoder_reruns_no_other():
    kinds = {f"objlens.decoding.{kind}" for kind in ("regular", "guided", "vcd", "opera", "degf")}
    for kind in kinds - {"objlens.decoding.degf"}:  # whose first answer is a regular one
        assert kinds & code_hashes("objlens.decoding.decode", kind).keys() == {kind}


PARAMS = """
backbones:
  tiny: {{source: {folder}/vit}}
methods:
  heads: {{kind: object-dino, backbone: tiny, size: 64, clusters: 2, tested: {{tiny: {{}}}}}}
language_models:
  SmolVLM: {{source: {folder}/language}}
decoders:
  regular: {{kind: regular}}
  guided: {{kind: guided, method: heads}}
  guided-true: {{kind: guided, method: heads, control: true-masks}}
  dola: {{kind: dola}}
  halc: {{kind: halc, detector: {{source: detr}}, scorer: null, skip: 1}}
  woodpecker:
    {{kind: woodpecker, detector: {{source: detr}}, rewriter: {{source: t5}}, correction: cut}}
studies: {{}}
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("describe")
    tiny_module("hf-dinov2").save_pretrained(folder / "vit")
    save_tiny(folder / "language")
    for name in ("detr", "t5"):
        save_part(folder / name, name)
    (folder / "params.yaml").write_text(PARAMS.format(folder=folder))
    blobs(1).save(folder / "a.png")
    turn = Image.Exif()
    turn[ExifTags.Base.Orientation] = 6
    blobs(1).rotate(90, expand=True).convert("RGBA").save(folder / "turned.png", exif=turn)
    return folder


@pytest.fixture
def describe(folder, monkeypatch, capsys):
    def run(*words):
        monkeypatch.chdir(folder)
        monkeypatch.setattr(sys, "argv", ["objlens", "describe", "--max-new-tokens", "6", *words])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, *capsys.readouterr()

    return run


def test_describe_prints_the_decoders_reply(describe):
    model, image = tiny_model(), blobs(1)
    found = map_of(image, ObjectDino(size=64, clusters=2), tiny_vit("hf-dinov2"))
    (guided,) = generate(model, Guided(), [request_for("chair", image, object_map=found)], 6)
    (answer,) = generate(model, Regular(), [Request(image=image, prompt="Is there a dog?")], 6)

    for name in ("a.png", "turned.png"):
        code, out, err = describe(name, "--decoder", "guided")
        assert (code, out, "cut off" in err) == (0, f"{guided.text}\n", not guided.finished)
    words = "--model", "language", "--prompt", "Is there a dog?"
    (regular,) = generate(model, Regular(), [request_for("chair", image)], 6)
    assert describe("a.png")[1] == f"{regular.text}\n" != f"{guided.text}\n"
    assert describe("a.png", *words)[:2] == (0, f"{answer.text}\n")


def test_describe_lists_what_was_changed_or_removed(describe, monkeypatch):
    def said(decoder):
        code, out, err = describe("a.png", "--decoder", decoder, "--max-new-tokens", "30")
        assert code == 0
        return out.split(), [line for line in err.splitlines() if line.startswith(decoder)]

    regular, changes = said("regular")
    assert not changes and said("halc") == (regular, ["halc changed nothing"])
    words, changes = said("dola")
    assert words != regular and changes[0].startswith("dola changed '")
    draft = Reply("A dog. Calm.", [0], True)
    monkeypatch.setattr("objlens.decoding.regular.decode", lambda *_: [draft])
    # Its random detector finds nothing.
    assert said("woodpecker") == (["Calm."], ["woodpecker removed 'A dog.'"])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["absent.jpg"], "absent.jpg cannot be read"),
        (["params.yaml"], "not an image"),
        (["a.png", "--decoder", "Guided"], "Did you mean 'guided'?"),
        (["a.png", "--model", "smolvlm"], "Did you mean 'SmolVLM'?"),
        (["a.png", "--model", "vit"], "not an image-text-to-text model"),
        (["a.png", "--decoder", "guided-true"], "only a study can run it"),
        (["a.png", "--prompt", " "], "--prompt is empty"),
        (["a.png", "--prompt", "caf\udce9"], "not UTF-8"),
    ],
)
def test_describe_names_bad_input(describe, words, message):
    code, out, err = describe(*words)
    assert (code, out) == (1, "")
    assert message in err
