"""Features that the user has computed: an HDF5 file with each image's `names` and `tokens`."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from objlens.backbones.encoder import flatten
from objlens.config.errors import InputError
from objlens.datasets.names import match_names
from objlens.representations.representation import Encoding
from objlens.store.hdf5 import open_to_read

LAYOUT = "It should hold `names`, a text for each image, and `tokens`, [images, tokens, width]."


class FeatureFile:
    """The file's features for the images of `names`, whatever its order."""

    def __init__(self, path: Path, names: Sequence[str]) -> None:
        try:
            file = open_to_read(path)
            listed, self.tokens = file["names"].asstr("utf-8")[:], file["tokens"]
            fits = listed.ndim == 1 and len(listed) == len(self.tokens)
            fits &= self.tokens.dtype.kind in "fiu"
        except (OSError, KeyError, TypeError, ValueError, AttributeError) as error:
            raise InputError(f"{path} cannot be read as features ({error}). {LAYOUT}") from None
        if not fits:
            raise InputError(
                f"{path} has names of shape {listed.shape} and {self.tokens.dtype} tokens of shape "
                f"{self.tokens.shape}. {LAYOUT}"
            )
        if self.tokens.ndim == 4 and min(sides := self.tokens.shape[1:]) == max(sides) > 1:
            raise InputError(
                f"{path} has tokens of shape {self.tokens.shape}, whose width could be the second "
                f"axis or the last. {LAYOUT}"
            )
        if twice := [name for name, count in Counter(listed).items() if count > 1]:
            raise InputError(f"{path} names {twice[0]!r} twice. Keep one, or add their folders.")
        matched = match_names(names, listed, path)
        if missing := [name for name in names if name not in matched]:
            raise InputError(
                f"{path} has no features for {len(missing)} of the {len(names)} images, such as "
                f"{missing[0]!r}. Add them, or run this model on the data set that it was made for."
            )
        if len(set(matched.values())) < len(matched):
            shared = Counter(matched.values()).most_common(1)[0][0]
            raise InputError(f"{path}: {shared!r} matches several images. Name each in full.")
        place = {name: row for row, name in enumerate(listed)}
        self.path, self.names, self.rows = path, names, [place[matched[name]] for name in names]

    def read(self, images: Sequence[int]) -> Encoding:
        """The features of these places in `names`, rounded as stored ones are."""
        values = np.array([self.tokens[self.rows[image]] for image in images], np.float32)
        tokens, grid = flatten(torch.from_numpy(values).half(), str(self.path))
        if not (finite := tokens.isfinite().flatten(1).all(1)).all():
            name = self.names[images[int(finite.int().argmin())]]
            raise InputError(
                f"{self.path}: the features of {name!r} are not finite in float16. Mend or scale "
                "them."
            )
        return Encoding(tokens, grid=grid)
