"""Whether a job's output holds what a release stored, within what differs between machines."""

import json

import h5py
import numpy as np

# Of the norm of each array, or of a model's weights taken together.
TOLERANCE = 1e-3
# The share of an array's labels, such as a segment for each pixel, that near ties may flip.
FLIPPED = 0.02
# An archive keeps only the first so many numbers of each array of trained weights.
KEPT = 64


def differences(old, new, exact):
    """Each place where `new` lacks or changes something of `old`. It may hold more.

    Args:
        exact: Whether whole numbers must all be equal, as they must where no model ran.
    """
    before, after = contents(old), contents(new)
    for place, value in before.items():
        if place not in after:
            yield f"{place} is gone"
        elif place.endswith(("/low", "/high")) and value is not None:
            # Another number of resamples moves a bound by chance, by a small part of the width.
            score = place.rpartition("/")[0]
            width = before[f"{score}/high"] - before[f"{score}/low"]
            if abs(after[place] - value) > 0.25 * width + TOLERANCE * abs(value) + 1e-6:
                yield f"{place} was {value}, and is {after[place]}"
        elif not _alike(np.asarray(value), np.asarray(after[place]), exact):
            yield f"{place} was {value!s:.80}, and is {after[place]!s:.80}"


def contents(path):
    if path.is_dir():
        files = sorted(file for file in path.iterdir() if not file.name.startswith("."))
        return {f"{f.name}:{key}": value for f in files for key, value in contents(f).items()}
    if not h5py.is_hdf5(path):
        return dict(_leaves(json.loads(path.read_bytes()), ""))
    found, weights = {}, []

    def visit(name, node):
        found.update({f"{name}@{key}": value for key, value in node.attrs.items()})
        if isinstance(node, h5py.Dataset) and name.startswith("weights/"):
            found[f"{name}'s shape"] = str(node.shape)
            weights.append(np.ravel(node[()])[:KEPT])
        elif isinstance(node, h5py.Dataset):
            found[name] = node[()]

    with h5py.File(path) as file:
        visit("", file)
        file.visititems(visit)
    return found | ({"weights": np.concatenate(weights)} if weights else {})


def _leaves(value, place):
    if isinstance(value, dict | list):
        if isinstance(value, list):
            yield f"{place}'s length", len(value)
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(item, f"{place}/{key}")
    else:
        yield place, value


def _alike(old, new, exact):
    if old.shape != new.shape:
        return False
    if old.dtype.kind == "f" and new.dtype.kind in "fi":
        if not np.array_equal(np.isnan(old), np.isnan(new)):
            return False
        old, new = (np.nan_to_num(each.astype(np.float64)) for each in (old, new))
        return np.linalg.norm(old - new) <= TOLERANCE * np.linalg.norm(old) + 1e-6
    flipped = 0 if exact or old.dtype.kind not in "iu" else FLIPPED
    return np.sum(old != new) <= flipped * old.size
