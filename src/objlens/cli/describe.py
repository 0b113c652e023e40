"""`objlens describe`: what a multimodal model says about a photograph."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from objlens.config.backbones import Backbone
from objlens.config.decoders import MOST_NEW_TOKENS, Detecting, Guided
from objlens.config.errors import InputError, nearest, say, warn

if TYPE_CHECKING:
    from objlens.config.study import Catalogue

LONGEST_PROMPT = 100_000  # characters


def describe(
    image: Annotated[Path, typer.Argument(help="A photograph.")],
    prompt: Annotated[
        str | None, typer.Option(help="A question or an instruction. By default, for a caption.")
    ] = None,
    decoder: Annotated[str, typer.Option(help="One of the decoders in params.yaml.")] = "regular",
    model: Annotated[
        str, typer.Option(help="One of the language_models in params.yaml, hf:REPO or a folder.")
    ] = "SmolVLM",
    max_new_tokens: Annotated[
        int, typer.Option(min=1, max=MOST_NEW_TOKENS, help="The longest reply.")
    ] = 128,
) -> None:
    """Caption a photograph, or answer a question about it.

    Decoders: regular, guided, guided-objlens, vcd, opera, degf, dola, halc and woodpecker. The last
    three list what they changed or removed, on standard error.

    \b
    Examples:
      objlens describe kitchen.jpg
      objlens describe kitchen.jpg --prompt "Is there a cat?" --decoder guided
      objlens describe kitchen.jpg --decoder woodpecker
    """
    from objlens.config.load import default_params, load_settings
    from objlens.config.methods import BackboneMethod
    from objlens.datasets.images import read_image

    catalogue = load_settings(default_params()).catalogue
    if decoder not in catalogue.decoders:
        hint = nearest(decoder, catalogue.decoders)
        raise InputError(f"--decoder: params.yaml has no '{decoder}'. {hint}")
    if prompt is not None:
        _check_prompt(prompt)
    settings, source = catalogue.decoders[decoder], _model(model, catalogue)
    if isinstance(settings, Guided) and settings.control == "true-masks":
        raise InputError(
            f"--decoder: {decoder} needs an annotated data set, so only a study can run it. "
            "Choose another."
        )
    photograph = read_image(image)

    method = backbone = None
    if isinstance(settings, Guided):
        method = catalogue.methods[settings.method]
    if isinstance(settings, Guided) and isinstance(method, BackboneMethod):
        method = method.on(settings.backbone or method.backbone)
        backbone = catalogue.backbones[method.backbone]
        if method.backbone not in method.tested:
            warn(f"the settings of {settings.method} are untested on {method.backbone}.")
    parts = settings.parts.values() if isinstance(settings, Detecting) else ()
    for each in (source, backbone, *parts):
        if each and each.weights == "random":
            warn(f"{each.source} has random weights, so the reply means nothing.")

    from objlens.tasks.hallucination.describe import describe_photograph

    reply = describe_photograph(
        photograph, prompt, source, settings, max_new_tokens, method=method, backbone=backbone
    )
    print(reply.text, flush=True)
    for old, new in reply.changes or ():
        said = f"changed {old!r} to {new!r}" if old else f"added {new!r}"
        say(f"{decoder} {said if new else f'removed {old!r}'}")
    if reply.changes == ():
        say(f"{decoder} changed nothing")
    if not reply.finished:
        warn(f"the reply was cut off at {max_new_tokens} tokens. Raise --max-new-tokens for more.")


def _check_prompt(prompt: str) -> None:
    if not prompt.strip():
        raise InputError("--prompt is empty. Ask something, or leave it out for a caption.")
    if len(prompt) > LONGEST_PROMPT:
        raise InputError(f"--prompt is over {LONGEST_PROMPT:,} characters. Shorten it.")
    try:
        prompt.encode()
    except UnicodeEncodeError:
        raise InputError("--prompt is not UTF-8 text. Check the terminal's encoding.") from None


def _model(given: str, catalogue: "Catalogue") -> Backbone:
    """A source that the catalogue has is taken at the revision pinned there."""
    known = catalogue.language_models
    if given in known:
        return known[given]
    if not given.startswith("hf:") and not Path(given).expanduser().is_dir():
        raise InputError(
            f"--model: '{given}' is not a name in params.yaml, hf:REPO or a folder. "
            f"{nearest(given, known)}"
        )
    same = (each for each in known.values() if (each.source, each.weights) == (given, "pretrained"))
    return next(same, Backbone(source=given))
