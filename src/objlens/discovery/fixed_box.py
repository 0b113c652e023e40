"""The baselines that never look at the image: its whole frame, or a centred part of it."""


def centred_box(width: int, height: int, share: float) -> list[float]:
    """The centred box that spans `share` of each side, as `x0 y0 x1 y1`."""
    low, high = (1 - share) / 2, (1 + share) / 2
    return [round(edge, 2) for edge in (low * width, low * height, high * width, high * height)]
