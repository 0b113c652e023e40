"""Training a representation with the shared loop."""

import math

import numpy as np
import pytest
import torch
from PIL import Image
from trained.toys import FEATURES, TOYS, toy

from objlens.config.errors import InputError
from objlens.config.trained import Domain
from objlens.datasets.imageset import ImageSet, write_photographs
from objlens.representations.fit import fit
from objlens.training import loop as training
from objlens.training.loop import Group, Optimiser

PHOTOGRAPHS = Domain(slots=3, image_size=16, photographs=True)
TRAIN = range(2, 7)


@pytest.fixture
def images(tmp_path):
    """Eight pictures of noise. Red is 30 times the row; the left column's green is 0."""
    names = [f"{row}.png" for row in range(8)]
    for row, name in enumerate(names):
        pixels = np.random.default_rng(row).integers(1, 256, (16, 16, 3), np.uint8)
        pixels[..., 0], pixels[:, 0, 1] = 30 * row, 0
        Image.fromarray(pixels).save(tmp_path / name)
    write_photographs(tmp_path / "images.h5", names, {"train": range(8)})
    return ImageSet(tmp_path / "images.h5", tmp_path)


@pytest.fixture
def features(tmp_path):
    np.save(
        tmp_path / "tokens.npy", np.random.default_rng(0).normal(size=(8, *FEATURES)).astype("f2")
    )
    return np.load(tmp_path / "tokens.npy", mmap_mode="r")


def run(model, source, checkpoint, before_step=lambda inputs, step: None, **options):
    losses = model.losses

    def watched(inputs, step):
        before_step(inputs, step)
        return losses(inputs, step)

    model.losses = watched
    return fit(model, source, TRAIN, precision="float32", checkpoint=checkpoint, **options)


@pytest.mark.workflow
@pytest.mark.parametrize("kind", TOYS)
def test_a_killed_run_resumes_to_the_same_bits(kind, images, features, tmp_path, monkeypatch):
    source = features if kind == "dinosaur" else images

    def attempt(name, before_step):
        model = toy(kind, seed=3, domain=PHOTOGRAPHS, steps=12)
        return run(model, source, tmp_path / name, before_step), model.state_dict()

    def kill(inputs, step):
        if step == 5:
            raise KeyboardInterrupt

    whole_curve, whole = attempt("whole.pt", lambda inputs, step: None)
    # The curve has a point every two steps, so the last checkpoint falls between two points.
    monkeypatch.setattr(training, "CHECK_STEPS", 5)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(training, "CHECKPOINT_SECONDS", 0)
        attempt("run.pt", kill)
    steps = []
    curve, resumed = attempt("run.pt", lambda inputs, step: steps.append(step))

    assert steps == list(range(5, 12)) and curve == whole_curve
    torch.testing.assert_close(resumed, whole, atol=0, rtol=0)


@pytest.mark.parametrize("photographs", [True, False])
def test_only_training_rows_are_seen_and_only_photographs_flip(photographs, images, tmp_path):
    model = toy("sa", domain=Domain(slots=3, image_size=16, photographs=photographs), steps=20)
    batches = []
    run(model, images, tmp_path / "run.pt", lambda inputs, step: batches.append(inputs))
    seen = torch.cat(batches)
    assert (seen[:, 0, 0, 0] * 255 / 30).round().unique().tolist() == list(TRAIN)
    upright, flipped = (seen[:, 1, :, column].eq(0).all(dim=1) for column in (0, -1))
    assert (upright != flipped).all()
    assert 10 < flipped.sum() < 30 if photographs else not flipped.any()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_workers_and_scoring_do_not_change_the_result(images, tmp_path):
    plain, helped = (toy("sa", domain=PHOTOGRAPHS, steps=4) for _ in range(2))
    random = torch.get_rng_state()
    run(plain, images, tmp_path / "plain.pt")
    torch.set_rng_state(random)

    def evaluate():
        return {"norm": helped.encode(torch.ones(1, 3, 16, 16)).tokens.norm().item()}

    curve = run(helped, images, tmp_path / "helped.pt", workers=2, evaluate=evaluate)
    assert curve[-1]["norm"] == evaluate()["norm"]
    torch.testing.assert_close(helped.state_dict(), plain.state_dict(), atol=0, rtol=0)


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("workers", [0, 1])
def test_a_broken_image_stops_the_run_with_its_name(workers, images, tmp_path):
    (tmp_path / "4.png").write_bytes(b"no image")
    with pytest.raises(InputError, match=r"4\.png") as raised:
        run(toy("sa", steps=5), images, tmp_path / "run.pt", workers=workers)
    assert "Traceback" not in str(raised.value)


def scripted(terms, steps, checkpoint):
    """Train one weight, from 0, on `terms(weight, updates done)`."""
    model = torch.nn.Linear(1, 1, bias=False)
    model.weight.data.zero_()
    optimiser = Optimiser([Group(torch.optim.SGD(model.parameters()), 1.0)])

    def losses(first):
        return (terms(model.weight.sum(), step) for step in range(first, steps))

    return training.train(model, optimiser, losses, steps, dict, checkpoint)


def test_the_curve_holds_each_terms_mean_since_the_last_point(tmp_path):
    # Each update lowers the weight by 1 + 2.
    curve = scripted(lambda weight, step: {"a": weight, "b": 2 * weight}, 15, tmp_path / "run.pt")
    assert curve[1] == {"step": 4, "loss": -22.5, "loss_a": -7.5, "loss_b": -15}
    assert curve[-1] == {"step": 15, "loss": -126, "loss_a": -42, "loss_b": -84}


def test_a_term_that_is_not_finite_is_named(tmp_path):
    def terms(weight, step):
        return {"nll": weight, "kl": torch.tensor(math.inf if step == 6 else 0.0)}

    with pytest.raises(InputError, match=r"no longer finite, by step 7 \(kl\)"):
        scripted(terms, 10, tmp_path / "run.pt")


def test_weights_spoilt_by_a_finite_loss_are_neither_saved_nor_returned(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)
    with pytest.raises(InputError, match="weights are no longer finite"):
        scripted(lambda weight, step: {"root": weight.sqrt()}, 1, tmp_path / "run.pt")
    assert not (tmp_path / "run.pt").exists()


@pytest.mark.parametrize(
    ("clip", "norm", "expected"), [(None, 2, [3, 4]), (1, 2, [0.6, 0.8]), (1, math.inf, [0.75, 1])]
)
def test_an_update_is_the_clipped_gradient_times_the_steps_rate(clip, norm, expected):
    model = torch.nn.Linear(2, 1, bias=False)
    model.weight.data.zero_()
    # Step 2 is halfway through the warm-up and one half-life in: a quarter of the peak.
    group = Group(torch.optim.SGD(model.parameters()), 4.0, warmup_steps=4, half_life=2)
    Optimiser([group], clip, norm).update(model, -model(torch.tensor([3.0, 4.0])).sum(), step=2)
    assert model.weight[0].tolist() == pytest.approx(expected, 1e-5)
