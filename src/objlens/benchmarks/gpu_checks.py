"""Tests of what runs otherwise on a GPU, each against a plain version or the CPU.

They lie here, and not in `tests/`, so that `benchmarks.gpu` can run them without pytest. Each takes
the device, and raises if it fails.
"""

from copy import deepcopy
from dataclasses import replace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from objlens.backbones.device import autocast
from objlens.backbones.vit import load_vit
from objlens.benchmarks import vqa_data
from objlens.benchmarks.measure import TOY, blobs
from objlens.benchmarks.vqa_plain import PlainHead, plain_names
from objlens.config import trained
from objlens.config.decoders import Guided, Regular
from objlens.config.methods import ObjectDino
from objlens.config.models import VitModel
from objlens.config.vqa import Training
from objlens.discovery.extraction import extract_evidence
from objlens.discovery.location import locate_objects
from objlens.representations.extraction import Encoder, write_features
from objlens.representations.representation import load_representation
from objlens.representations.trainable import build
from objlens.store import hdf5
from objlens.store.rows import StoredRows
from objlens.training import loop as training
from objlens.vqa import order
from objlens.vqa.examples import Examples, StoredStates
from objlens.vqa.feeding import fed
from objlens.vqa.fit import answer, fit
from objlens.vqa.head import Batch, Head
from objlens.vqa.passes import learner

CPU = torch.device("cpu")
# Of an error's norm, over that of what was expected. A GPU's convolutions round to 10 bits.
TOLERANCES = {"float32": 5e-3, "bfloat16": 0.15}


def head_gradients(device: torch.device, compiled: bool = False) -> None:
    for precision in TOLERANCES:
        torch.compiler.reset()
        torch.manual_seed(0)
        head, plain = Head(6, 10, 5, depth=2, dropout=0), PlainHead(6, 10, 5, depth=2, dropout=0)
        with torch.no_grad():  # biases start at zero, which would hide their misuse
            for bias in (each for name, each in head.named_parameters() if name.endswith("bias")):
                bias.normal_(std=0.5)
        plain.load_state_dict(plain_names(dict(head.named_parameters())))
        learn = learner(head.to(device), precision, compiled)
        for longest in [16, 32] * 4:  # each graph is recorded, then replayed on new inputs
            image, text = torch.randn(8, 4, 6), torch.randn(8, longest, 10)
            lengths, answers = torch.randint(1, longest, (8,)), torch.randint(5, (8,))
            plain.zero_grad()
            cross_entropy(plain(image, text, lengths), answers).backward()
            learn(Batch(image, text, lengths).to(device), answers.to(device))
            ours, expected = plain_names(_gradients(head)), _gradients(plain)
            found = torch.cat([ours[name] for name in expected])
            _close("The gradients", found, torch.cat([*expected.values()]), precision)


def compiled_head_gradients(device: torch.device) -> None:
    head_gradients(device, compiled=True)


def head_learns_and_resumes(device: torch.device) -> None:
    """Question q asks for bit q of its image, so neither alone gives the answer."""
    bits = np.random.default_rng(0).integers(2, size=(200, 2))
    image, asked = np.divmod(np.arange(400), 2)
    truth, splits = bits[image, asked], {"train": range(300), "val": range(300, 340)}
    usual, training.CHECKPOINT_SECONDS = training.CHECKPOINT_SECONDS, 0
    try:
        with TemporaryDirectory() as folder, hdf5.create(Path(folder, "in.h5"), "text") as file:
            file["features"] = (2.0 * bits[:, None] - 1).astype(np.float16)
            file["states"] = 3 * np.eye(3, dtype=np.float16)
            file["spans"], file["labels"] = np.array([[0, 1], [1, 3]])[asked], np.c_[image, truth]
            file.flush()
            rows = {name: StoredRows(array) for name, array in file.items()}
            states = StoredStates(rows["states"])
            data = Examples(rows["features"], states, rows["spans"], rows["labels"])
            options: Any = {"seed": 0, "precision": "float32", "checkpoint": Path(folder, "run.pt")}
            for steps in (150, 151):  # the second head has one step, and the first's checkpoint
                torch.manual_seed(0)
                head = Head(2, 3, answers=2, depth=1).to(device)
                settings = Training(steps=steps, batch_size=16, learning_rate=1e-3)
                curve = fit(head, data, splits, settings, **options)
            right = answer(head, data, range(340, 400), "float32", 7) == truth[340:]
    finally:
        training.CHECKPOINT_SECONDS = usual
    _require(right.all(), f"The head gave {right.sum()} of {len(right)} answers rightly.")
    _require([each["step"] for each in curve[-2:]] == [150, 151], "The run did not resume.")


def features_on_the_device(device: torch.device) -> None:
    with vqa_data.stored(4, 8) as far, fed(far, [range(4096)], 10**6, device, 1e6) as near:
        _require(near.held, "The features were not kept on the device.")
        wanted = [*islice(order.batches(range(4096), 16, seed=0), 20)]
        for share in (False, True):
            pairs = zip(
                far.batches(wanted, CPU, share), near.batches(wanted, device, share), strict=True
            )
            for (expected, _), (found, _) in pairs:
                assert expected.image is not None and found.image is not None
                text = found.text[:, : expected.text.shape[1]].cpu()
                same = found.image.cpu().equal(expected.image) and text.equal(expected.text)
                _require(same, "A batch is not the one stored.")


def extraction(device: torch.device) -> None:
    """Beside a GPU, forked workers read the images."""
    settings, backbone = VitModel(kind="vit", backbone=""), TOY.vit("vit_base_patch32_224")
    plain, model = (load_representation(settings, on, backbone=backbone) for on in (CPU, device))
    pixels = plain.prepare([*blobs(40)])

    def encode(batch: Tensor) -> Tensor:
        return model.encode(batch).tokens

    for precision in TOLERANCES:
        with TemporaryDirectory() as folder:
            path = Path(folder, "out.h5")
            write_features(path, Encoder(40, pixels.__getitem__, encode, device, precision, 3))
            with hdf5.read(path, "features") as file:
                found = torch.from_numpy(file["tokens"][:])
        _close("The features", found, plain.encode(pixels).tokens, precision)


def trained_models(device: torch.device) -> None:
    """Each encodes as on the CPU, and takes a finite step in each precision."""
    sizes: dict[str, Any] = {"width": 0.25}
    models: list[Any] = [
        trained.Sa(kind="sa", encoder_grid=8, decoder_grid=4, **sizes),
        trained.ResnetSa(kind="resnet_sa", grid=4, **sizes),
        trained.Monet(kind="monet", **sizes),
        trained.Space(kind="space", slots=3, grid=2, glimpse_size=8, **sizes),
        trained.Steve(kind="steve", decoder_blocks=1, decoder_heads=2, vocabulary=16, **sizes),
        trained.Dinosaur(kind="dinosaur", backbone="", mlp_size=32, decoder_size=64),
        trained.Vae(kind="vae", **sizes),
    ]
    for settings in models:
        tokens = (16, 12) if settings.kind == "dinosaur" else ()
        plain = build(settings, trained.Domain(slots=3, image_size=16), 0, tokens)
        inputs, model = torch.rand(2, *tokens or (3, 16, 16)), deepcopy(plain).to(device)
        with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            found = model.encode(inputs).tokens
        _close(f"The tokens of {settings.kind}", found, plain.encode(inputs).tokens, "float32")
        optimiser = model.train().optimiser()
        for step, precision in enumerate(TOLERANCES):
            with autocast(device, precision):
                terms = model.losses(inputs.to(device), step)
            optimiser.update(model, torch.stack([t.float() for t in terms.values()]).sum(), 1)
            finite = all(each.isfinite().all() for each in model.parameters())
            _require(finite, f"A step in {precision} spoilt the weights of {settings.kind}.")


def discovery(device: torch.device) -> None:
    """A random model's choices are close calls, so only most boxes need agree."""
    method, images, boxes = ObjectDino(), [*enumerate(blobs(8))], []
    for place in (CPU, device):
        vit = load_vit(TOY.vit("vit_base_patch14_dinov2"), place)
        with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            batches = [*extract_evidence(images, vit, method.evidence)]
        found = (locate_objects(b.evidence, b.batch.grid, b.frames, method) for b in batches)
        boxes.append([each.boxes for batch in found for each in batch])
    same = sum(ours == theirs for ours, theirs in zip(*boxes, strict=True))
    _require(len({*map(str, boxes[0])}) > 1, "Every image has the same box, which shows nothing.")
    _require(same >= 6, f"Only {same} of {len(images)} boxes are the CPU's.")


def decoding(device: torch.device) -> None:
    """Regular decoding against that of transformers, and guided decoding against the CPU's."""
    from objlens.benchmarks.decoding import processor, smolvlm
    from objlens.decoding.decode import generate
    from objlens.decoding.maps import object_maps
    from objlens.decoding.model import LanguageModel
    from objlens.decoding.request import CAPTION, Request

    (image,), untouched = blobs(1), smolvlm(TOY).eval()
    plain, model = (
        LanguageModel(deepcopy(untouched).to(on), processor(), on) for on in (CPU, device)
    )
    whole = untouched.generate(**plain.inputs(image, CAPTION), max_new_tokens=4, do_sample=False)
    vit = load_vit(TOY.vit("vit_small_patch14_dinov2"), device)
    ((_, found),) = object_maps([(0, image)], ObjectDino(), vit)
    request = Request(image=image)
    mapped = [replace(request, object_map=found)]
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        regular = generate(model, Regular(), [request], 4)[0].tokens
        guided, expected = (
            generate(each, Guided(), mapped, 4)[0].tokens for each in (model, plain)
        )
    _require([*regular] == whole[0, -4:].tolist(), "Regular decoding is not that of transformers.")
    _require(guided == expected, "Guided decoding is not the CPU's.")


def _gradients(head: torch.nn.Module) -> dict[str, Tensor]:
    found = ((name, each.grad) for name, each in head.named_parameters())
    return {name: each.cpu().flatten().clone() for name, each in found if each is not None}


def _close(what: str, found: Tensor, expected: Tensor, precision: str) -> None:
    error = float((found.cpu().float() - expected).norm() / expected.norm())
    _require(error < TOLERANCES[precision], f"{what} are off by {error:.2%} in {precision}.")


def _require(holds: object, otherwise: str) -> None:
    if not holds:
        raise AssertionError(otherwise)
