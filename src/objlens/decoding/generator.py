"""DeGF's text-to-image generator: a pipeline of diffusers, which is an optional dependency."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import errors as hub_errors
from PIL import Image

from objlens.config.backbones import Backbone
from objlens.config.errors import InputError
from objlens.decoding.model import LOAD_ERRORS

# The drawing is shown to no one, and the checker would blank some of a benchmark's.
PARTS = {"safety_checker": None, "use_safetensors": True}


def fetch_generator(source: Backbone) -> Path:
    """The pipeline's folder. What is in the hub cache is used without a request."""
    pipelines = _diffusers().DiffusionPipeline
    if not source.source.startswith("hf:"):
        folder = Path(source.source).expanduser()
        if not (folder / "model_index.json").is_file():
            raise InputError(
                f"{folder} has no model_index.json. Give DeGF's generator as hf:REPO, or as a "
                "folder written by a pipeline of diffusers."
            )
        return folder
    repo, options = source.source.removeprefix("hf:"), {"revision": source.revision, **PARTS}
    with suppress(OSError, ValueError):
        return Path(pipelines.download(repo, local_files_only=True, **options))
    try:
        return Path(pipelines.download(repo, **options))
    except (OSError, ValueError, hub_errors.HTTPError) as error:
        raise InputError(
            f"DeGF's generator {repo} at {source.revision} is not in the hub cache and could not "
            f"be fetched ({_cause(error)}). Check the name, or give a local folder."
        ) from None


@lru_cache(maxsize=1)
def load_generator(source: Backbone, device: torch.device, dtype: torch.dtype) -> Any:
    folder = fetch_generator(source)
    try:
        pipeline = _diffusers().DiffusionPipeline.from_pretrained(folder, dtype=dtype, **PARTS)
    except LOAD_ERRORS as error:
        raise InputError(
            f"DeGF's generator in {folder} cannot be loaded ({_cause(error)}). Give a whole "
            "pipeline with safetensors weights."
        ) from None
    pipeline.set_progress_bar_config(disable=True)
    return pipeline.to(device)


def draw(pipeline: Any, text: str, steps: int, seed: int) -> Image.Image:
    """Stable Diffusion reads only the first 77 tokens of `text`."""
    # With a bit flipped, since `seed` itself draws the reply's tokens.
    noise = torch.Generator().manual_seed(seed ^ 1 << 31)
    return pipeline(text, num_inference_steps=steps, generator=noise).images[0]


def _diffusers() -> Any:
    try:
        import diffusers
    except ImportError:
        raise InputError("DeGF needs diffusers. Run: pip install 'objlens[degf]'") from None
    diffusers.logging.set_verbosity_error()
    diffusers.logging.disable_progress_bar()
    return diffusers


def _cause(error: Exception) -> str:
    return " ".join(str(error).split())[:200]
