"""The settings under which the trained models learn in minutes."""

from itertools import islice

import numpy as np
import pytest
import torch
from PIL import Image
from scipy.ndimage import distance_transform_cdt
from torch.distributions import Categorical, Independent, MixtureSameFamily, Normal
from trained.toys import toy, toy_inputs

from objlens.config.scenes import Sprites
from objlens.datasets.synthetic.sprites import generate
from objlens.metrics.segmentation import foreground_ari
from objlens.representations import monet
from objlens.representations.segments import segments
from objlens.representations.trainable import fresh_noise
from objlens.training.muon import with_muon

LOCAL = {"initialisation": "local"}
SHORT = {
    "sa": LOCAL,
    "resnet_sa": {**LOCAL, "encoder_learning_rate": 1e-4},
    "monet": {**LOCAL, "mixture": "pixels"},
    "space": {"slots": 1, "mixture": "pixels", "colours": "full", "box_logit": 0},
    "steve": LOCAL,
    "dinosaur": LOCAL,
    "vae": {},
}


@pytest.mark.workflow
@pytest.mark.parametrize("kind", SHORT)
def test_the_loss_falls_under_muon_and_the_masks_cover_the_image(kind):
    model, inputs, losses = toy(kind, **SHORT[kind]), toy_inputs(kind), []
    optimiser = with_muon(model.optimiser())
    for step in range(30):
        losses.append(sum(model.losses(inputs, step).values()))
        optimiser.update(model, losses[-1], step + 1)
    assert sum(losses[-5:]) < sum(losses[:5])
    if (masks := model.encode(inputs, decode=True).masks) is not None:
        torch.testing.assert_close(masks.sum(1), torch.ones_like(masks[:, 0]))


def test_a_local_start_groups_sprites_before_any_training():
    scenes = list(islice(generate(Sprites(max_objects=3, scale=1.3, ground="plain"), "val"), 24))

    def ari(**changes):
        model = toy("steve", image_size=32, slots=6, slot_size=32, width=0.25, **changes)
        pixels = model.prepare([Image.fromarray(scene.pixels) for scene in scenes])
        with torch.no_grad():
            found = segments(model.encoder(pixels, fresh_noise(pixels))[1], (64, 64))
        return np.mean([foreground_ari(s.mask, f) for s, f in zip(scenes, found, strict=True)])

    assert ari(**LOCAL) > ari() + 0.15


def test_a_mixture_of_pixels_is_torchs_mixture_of_three_channel_normals():
    model, inputs = toy("monet", mixture="pixels"), toy_inputs("monet")
    torch.manual_seed(1)
    found = model.losses(inputs, 0)["nll"]
    torch.manual_seed(1)
    log_masks, posterior = model.infer(inputs)
    colours, _ = model.decode(posterior.sample(fresh_noise(inputs)))
    spread = torch.tensor([monet.FIRST_DEVIATION, *[monet.OTHER_DEVIATION] * 2])[:, None]
    parts = Independent(Normal(colours.permute(0, 3, 4, 1, 2), spread), 1)
    mixture = MixtureSameFamily(Categorical(logits=log_masks.permute(0, 2, 3, 1)), parts)
    torch.testing.assert_close(found, -mixture.log_prob(inputs.permute(0, 2, 3, 1)).sum() / 2)


def test_easy_scenes_have_few_large_sprites_on_one_grey():
    def drawn(**settings):
        return list(islice(generate(Sprites(**settings), "train"), 40))

    def area(scenes):
        return np.mean([(scene.mask > 0).sum() for scene in scenes])

    easy = drawn(max_objects=3, scale=1.3, ground="plain")
    assert {int(scene.mask.max()) for scene in easy} == {2, 3}
    assert all((scene.pixels[scene.mask == 0] == 128).all() for scene in easy)
    assert area(drawn(max_objects=1, scale=2)) / area(drawn(max_objects=1)) == pytest.approx(4, 0.1)
    with pytest.raises(ValueError, match="do not fit in one scene"):
        Sprites(scale=1.5)


def test_camouflage_leaves_a_sprites_colour_on_its_outline_alone():
    settings = Sprites(max_objects=1, image_size=128, camouflage=True)
    for scene in islice(generate(settings, "test"), 10):
        own = (scene.pixels == np.round(scene.numerical["rgb"][0] * 255)).all(axis=-1)
        depth = distance_transform_cdt(scene.mask, "chessboard")
        assert (own == ((depth > 0) & (depth <= 2))).all()
        assert len(np.unique(scene.pixels[depth > 2], axis=0)) > 100
