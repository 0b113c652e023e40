"""Where a pretrained model's files are, fetching them from the hub if need be."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import huggingface_hub as hub
from huggingface_hub import errors as hub_errors

from objlens.backbones.folders import check_folder
from objlens.config.backbones import HUB, Backbone
from objlens.config.errors import InputError, nearest

_PREPROCESSING = ("preprocessor_config.json", "tokenizer.json", "spiece.model")
_SMALL_FILES = (
    *("config.json", "tokenizer_config.json", "special_tokens_map.json", *_PREPROCESSING),
    "adapter_config.json",  # to refuse it
    # Multimodal language models have these too.
    *("processor_config.json", "video_preprocessor_config.json", "generation_config.json"),
    *("chat_template.json", "chat_template.jinja", "qformer_tokenizer/*"),
    *("added_tokens.json", "vocab.json", "vocab.txt", "merges.txt", "tokenizer.model"),
)
# In order of preference. Only the first that a repository has is fetched.
_FORMATS = {
    "model.safetensors": ["model.safetensors"],
    "model.safetensors.index.json": ["model.safetensors.index.json", "model-*.safetensors"],
    "pytorch_model.bin": ["pytorch_model.bin"],
    "pytorch_model.bin.index.json": ["pytorch_model.bin.index.json", "pytorch_model-*.bin"],
}


def architecture(backbone: Backbone) -> Backbone:
    """The model that a checkpoint's weights go into. Any other backbone is its own."""
    if not backbone.architecture:
        return backbone
    cleared: dict[str, Any] = {"architecture": None, "prefix": None, "unused": ()}
    return replace(backbone, source=backbone.architecture, weights="random", **cleared)


def fetch(backbone: Backbone) -> Path | None:
    """The folder holding the model's files; None for a factory, or a timm architecture alone.

    What is in the hub cache is used without a request, so `main` stays at the commit first
    fetched. With random weights only the configuration and the tokenizer are fetched.
    """
    backbone = architecture(backbone)
    pretrained = backbone.weights == "pretrained"
    library, _, name = backbone.source.partition(":")
    if library == "python":
        return None
    if library == "timm":
        repo = _timm_repo(name)
        if not pretrained:
            return None
        if not repo:
            raise InputError(
                f"timm has no hub weights for {backbone.source}. Choose a name with a weights "
                "tag, such as timm:vit_small_patch16_224.dino, or set `weights: random`."
            )
        return _from_hub(repo, backbone.revision, pretrained)
    if library == "hf":
        return _from_hub(name, backbone.revision, pretrained)

    folder = Path(backbone.source).expanduser()
    check_folder(folder)
    if pretrained and not weights_file(folder):
        raise InputError(
            f"{folder} has no complete weights. Put model.safetensors or pytorch_model.bin there."
        )
    return folder


def commit(backbone: Backbone) -> str | None:
    """The hub commit that `fetch` uses; None for a local folder or random weights."""
    if backbone.weights == "random" or not backbone.source.startswith(HUB):
        return None
    folder = fetch(backbone)
    return folder.name if folder else None


def weights_file(folder: Path) -> Path | None:
    """The folder's weights, or their index if they are sharded and every shard is there."""
    for name in _FORMATS:
        path = folder / name
        if path.is_file():
            shards = read_json(path).get("weight_map", {}) if path.suffix == ".json" else {}
            if all((folder / shard).is_file() for shard in shards.values()):
                return path
    return None


def read_json(path: Path) -> dict[str, Any]:
    """One of a model's configuration files."""
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON ({error}). Save the model again.") from None
    if not isinstance(content, dict):
        raise InputError(f"{path} does not hold a JSON object. Save the model again.")
    return content


def _timm_repo(name: str) -> str | None:
    import timm

    if not timm.is_model(name):
        raise InputError(f"timm has no model '{name}'. {_suggest(name)}")
    try:
        config = timm.get_pretrained_cfg(name)
    except RuntimeError:
        raise InputError(f"timm has no weights tagged as '{name}'. {_suggest(name)}") from None
    return config.hf_hub_id if config else None


def _suggest(name: str) -> str:
    import timm

    hint = nearest(name, timm.list_pretrained())
    return hint if hint.startswith("Did") else "timm.list_pretrained() lists the names."


def _is_complete(folder: Path, pretrained: bool) -> bool:
    # timm keeps its preprocessing in config.json.
    described = "pretrained_cfg" in read_json(folder / "config.json") or any(
        (folder / name).is_file() for name in _PREPROCESSING
    )
    return described and (not pretrained or weights_file(folder) is not None)


def _from_hub(repo: str, revision: str, pretrained: bool) -> Path:
    try:
        cached = hub.try_to_load_from_cache(repo, "config.json", revision=revision)
        if isinstance(cached, str) and _is_complete(Path(cached).parent, pretrained):
            return Path(cached).parent
        folder = Path(
            hub.snapshot_download(repo, revision=revision, allow_patterns=[*_SMALL_FILES])
        )
        for patterns in _FORMATS.values() if pretrained else ():
            if weights_file(folder):
                break
            hub.snapshot_download(repo, revision=revision, allow_patterns=patterns)
    except hub_errors.GatedRepoError:
        raise InputError(
            f"The weights of {repo} are gated. Accept their terms at https://huggingface.co/{repo} "
            "and run `hf auth login`, or give a local folder. timm has ungated copies of DINOv3."
        ) from None
    except hub_errors.RevisionNotFoundError:
        raise InputError(f"{repo} has no revision '{revision}'. Correct `revision:`.") from None
    except (hub_errors.RepositoryNotFoundError, hub_errors.HFValidationError):
        raise InputError(
            f"The hub has no model '{repo}'. Check the name; if it is private, run `hf auth login`."
        ) from None
    except (OSError, hub_errors.HTTPError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"{repo} at {revision} is not in the hub cache and could not be fetched ({cause}). "
            "Run once with access to the hub, or give a local folder."
        ) from None
    if not (folder / "config.json").is_file() or (pretrained and not weights_file(folder)):
        raise InputError(
            f"{repo} at {revision} gave no config.json with weights in the transformers or timm "
            "format. Check the name and that the hub can be reached, or give a local folder."
        )
    return folder
