"""Connected components of masks on the patch grid, for a whole batch at once."""

import torch
from torch import Tensor
from torch.nn.functional import pad


def label_components(masks: Tensor) -> Tensor:
    """Number each 4-connected component by its first patch.

    Args:
        masks: (..., rows, columns) boolean.

    Returns:
        (..., rows * columns). Patches outside the mask get `rows * columns`.
    """
    rows, columns = masks.shape[-2:]
    outside = rows * columns
    labels = torch.arange(outside, device=masks.device).view(rows, columns).where(masks, outside)
    while True:
        framed = pad(labels, (1, 1, 1, 1), value=outside)
        vertical = torch.minimum(framed[..., :-2, 1:-1], framed[..., 2:, 1:-1])
        horizontal = torch.minimum(framed[..., 1:-1, :-2], framed[..., 1:-1, 2:])
        lowest = labels.minimum(vertical).minimum(horizontal).where(masks, outside).flatten(-2)
        # Taking the label's own label doubles the distance that a label travels each round.
        lowest = pad(lowest, (0, 1), value=outside).gather(-1, lowest).view_as(labels)
        if torch.equal(lowest, labels):
            return labels.flatten(-2)
        labels = lowest


def component_at(masks: Tensor, seeds: Tensor) -> Tensor:
    """The component of each (..., rows, columns) mask that holds its seed, a patch number (...).

    It is empty where the seed lies outside the mask.
    """
    labels = label_components(masks)
    return (labels == labels.gather(-1, seeds[..., None])).view_as(masks) & masks


def largest_component(masks: Tensor) -> Tensor:
    """Each (..., rows, columns) mask's largest component; among equals, the first."""
    labels = label_components(masks)
    sizes = pad(torch.zeros_like(labels), (0, 1)).scatter_add_(-1, labels, torch.ones_like(labels))
    return (labels == sizes[..., :-1].argmax(-1, keepdim=True)).view_as(masks)
