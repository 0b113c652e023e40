"""Each trained model at the smallest size that still has all its parts, and inputs for it."""

from dataclasses import replace

import torch

from objlens.config.trained import Dinosaur, Domain, Monet, ResnetSa, Sa, Space, Steve, Vae
from objlens.representations.trainable import build

DOMAIN = Domain(slots=3, image_size=16)
FEATURES = (16, 12)

_SHARED = {"batch_size": 2, "warmup_steps": 4, "half_life": 200}
_FAST, _SLOW = (_SHARED | {"learning_rate": rate} for rate in (3e-3, 1e-3))
TOYS = {
    "sa": Sa(kind="sa", width=0.25, encoder_grid=8, decoder_grid=4, **_FAST),
    "resnet_sa": ResnetSa(kind="resnet_sa", width=0.125, grid=4, **_FAST),
    "monet": Monet(kind="monet", width=0.25, **_FAST),
    "space": Space(
        kind="space", width=0.25, slots=3, grid=2, glimpse_size=8, anneal_steps=20, **_SLOW
    ),
    "steve": Steve(
        kind="steve",
        width=0.5,
        slot_size=16,
        decoder_blocks=2,
        decoder_heads=2,
        vocabulary=16,
        temperature_steps=60,
        decoder_learning_rate=1e-2,
        dvae_learning_rate=2e-3,
        **_FAST,
    ),
    "dinosaur": Dinosaur(
        kind="dinosaur", backbone="any", slot_size=16, mlp_size=32, decoder_size=64, **_FAST
    ),
    "vae": Vae(kind="vae", width=0.25, **_SLOW),
}


def toy(kind, seed=0, domain=DOMAIN, **changes):
    features = FEATURES if kind == "dinosaur" else ()
    return build(replace(TOYS[kind], **changes), domain, seed, features)


def toy_inputs(kind, count=2):
    """Squares of different colours and places on grey; or patches that show them as features."""
    images = torch.full((count, 3, 16, 16), 0.5)
    for index, image in enumerate(images):
        corner = 8 * (index % 2)
        colour = torch.eye(3)[index % 3] * 0.8 + 0.1
        image[:, corner : corner + 8, corner : corner + 8] = colour[:, None, None]
    if kind == "dinosaur":
        return (4 * images[..., ::4, ::4] - 2).flatten(2).mT.repeat(1, 1, 4)
    return images
