"""Object-DINO's guided decoding (arXiv 2603.26127, Eq. 7).

A second branch sees the image with its objects highlighted, and is asked about those regions.
`alpha` weighs the original branch, as in the equation and the authors' code. The paper's prose has
it the other way round.
"""

from collections.abc import Sequence

from PIL import Image
from torch import Tensor

from objlens.config.decoders import Guided
from objlens.decoding.loop import continue_together
from objlens.decoding.model import LanguageModel
from objlens.decoding.overlay import highlight
from objlens.decoding.request import Branch, Reply, Request


def decode(
    model: LanguageModel, settings: Guided, requests: Sequence[Request], max_new_tokens: int
) -> list[Reply]:
    def mix(original: Tensor, highlighted: Tensor) -> Tensor:
        return settings.alpha * original + (1 - settings.alpha) * highlighted

    pictures: dict[tuple[int, bytes, str], Image.Image] = {}
    second = []
    for request in requests:
        if request.object_map is None:
            raise ValueError("Guided decoding needs each request's object map.")
        key = id(request.image), request.object_map.tobytes(), request.overlay
        if key not in pictures:
            pictures[key] = highlight(request.image, request.object_map, request.overlay)
        second.append(Branch(pictures[key], request.highlighted_prompt))
    return continue_together(model, requests, second, mix, settings.temperature, max_new_tokens)
