"""Folders and files that look like a model's weights, and are only a part of them."""

import re
import shlex
from pathlib import Path

from objlens.config.errors import InputError

ADAPTER_FILES = ("adapter_config.json", "adapter_model.safetensors", "adapter_model.bin")
CHECKPOINTS = (".pth", ".pt", ".ckpt", ".safetensors", ".bin", ".tar")
SHARD = re.compile(r".+-\d{5}-of-\d{5}\.(safetensors|bin)|.+\.index\.json")
RANK = re.compile(r".*(\.rank_\d+\.pth|zero_pp_rank_\d+.*\.pt)")
MERGE = (
    "Merge it, as `peft.PeftModel.from_pretrained(base, ADAPTER).merge_and_unload()` does, and "
    "save the merged model in a place of its own."
)


def unmerged(source: object, sign: str) -> InputError:
    return InputError(
        f"{source} holds an adapter ({sign}), which objlens does not apply, so it would score the "
        f"model from before that training. {MERGE}"
    )


def check_folder(folder: Path) -> None:
    """Refuse all but a folder from `save_pretrained` or `save_for_hf`, without an adapter."""
    _refuse_adapter(folder)
    if not (folder / "config.json").is_file():
        _refuse_shards(folder)
        files = sorted(f for f in folder.glob("*") if f.suffix in CHECKPOINTS)
        example = f", such as {files[-1]}" if files else ""
        raise InputError(
            f"{folder} is not a folder with a config.json. Give hf:REPO, timm:NAME, a folder "
            f"written by save_pretrained, or a checkpoint file{example}."
        )


def check_file(path: Path) -> None:
    """Refuse a shard, and the weights that an adapter beside them would change."""
    if path.is_dir():
        _refuse_shards(path)
    elif path.suffix == ".distcp" or SHARD.fullmatch(path.name) or RANK.fullmatch(path.name):
        _refuse_shards(path.parent)
    elif path.stem in ("model", "pytorch_model"):
        _refuse_adapter(path.parent)


def _refuse_adapter(folder: Path) -> None:
    for name in ADAPTER_FILES:
        if (folder / name).exists():
            raise unmerged(folder, name)


def _refuse_shards(folder: Path) -> None:
    files = sorted([*folder.glob("*"), *folder.glob("*/*")], key=lambda each: -len(each.parts))
    here, joined = shlex.quote(str(folder)), "joined.pth"
    if shards := [file for file in files if file.suffix == ".distcp"]:
        tool = "python -m torch.distributed.checkpoint.format_utils dcp_to_torch"
        remedy = f"`{tool} {shlex.quote(str(shards[-1].parent))} {joined}`"
    elif any("zero_pp_rank" in file.name for file in files):
        tool = "python -m deepspeed.utils.zero_to_fp32 --max_shard_size 1000GB"
        remedy, joined = f"`{tool} {here} joined`", "joined/pytorch_model.bin"
    elif any(RANK.fullmatch(file.name) for file in files):
        remedy = "the training code, which alone can: save FSDP's full state dict"
    elif shards := [f for f in folder.glob("*-of-*") if SHARD.fullmatch(f.name)]:
        if (folder / "config.json").is_file():
            raise InputError(f"{folder} holds its weights in shards. Give the folder itself.")
        read = "s.load_file(f)" if shards[0].suffix != ".bin" else "torch.load(f, 'cpu')"
        code = (
            "import sys, torch, safetensors.torch as s; "
            f"torch.save({{k: v for f in sys.argv[1:] for k, v in {read}.items()}}, '{joined}')"
        )
        remedy = f'`python -c "{code}" {here}/*-of-*{shards[0].suffix}`'
    else:
        return
    raise InputError(
        f"{folder} holds a checkpoint in shards. Join them with {remedy}, and give {joined}."
    )
