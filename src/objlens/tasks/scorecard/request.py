"""What `objlens compare` was asked for: its scores, and its data as entries of `datasets:`."""

import glob
import os
import re
from collections import Counter
from collections.abc import Collection, Container, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import count
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

from objlens.config import scores as quick
from objlens.config.backbones import FACTORY, HUB, split_source
from objlens.config.datasets import Dataset, Photographs, Subset
from objlens.config.errors import InputError, nearest
from objlens.config.scenes import Sprites
from objlens.config.scores import METRICS
from objlens.config.study import Catalogue
from objlens.config.validate import build
from objlens.datasets.masks.sources import own_entry, possible_scores
from objlens.datasets.synthetic.clevr_json import SceneFile, stream_records

# The generated scenes: for the scores that need no training, and for those that do.
CAMOUFLAGE, SPRITES = "camouflage", "sprites"
USUAL_SIZE = 224
SCORES = (*METRICS, "probes", "vqa")
TABLES = (".csv", ".tsv", ".txt", ".jsonl", ".xlsx")


class Typed(NamedTuple):
    """A model or data set as it was typed, with the name that the user has given it."""

    given: str
    name: str | None = None


def typed(arguments: Sequence[str], known: Container[str], names: Mapping[str, str]) -> list[Typed]:
    """Each `[NAME=]WHAT`. Without a name, it keeps the one that `names` has for it.

    A file may have `=` in its name, as Lightning's checkpoints do, so what exists is never split.
    """

    def exists(text: str) -> bool:
        path = os.path.expanduser(split_source(text)[0])  # noqa: PTH111
        hub = text.startswith((*HUB, FACTORY))
        return hub or text in known or os.path.lexists(path) or bool(glob.glob(path))  # noqa: PTH207

    found = []
    for text in dict.fromkeys(arguments):
        splits = [Typed(text[at + 1 :], text[:at].strip()) for at, c in enumerate(text) if c == "="]
        ways = [Typed(text), *splits]
        found.append(next((way for way in ways if exists(way.given)), ways[min(len(splits), 1)]))
        if found[-1].name == "" or not found[-1].given:
            raise InputError(f"'{text}' lacks a part. Write NAME=WHAT, as in Ours=runs/last.pth.")
    stated = [each.name for each in found if each.name]
    kept = {os.path.normpath(what): n for n, what in names.items() if n not in stated}
    found = [
        e if e.name else Typed(e.given, kept.pop(os.path.normpath(e.given), None)) for e in found
    ]
    for name, times in Counter(each.name or each.given for each in found).items():
        if times > 1:
            raise InputError(f"Two are named '{name}'. Give each a name of its own, as NAME=WHAT.")
    return found


@dataclass(frozen=True)
class Request:
    scores: tuple[str, ...]
    scale: float = 1.0
    stated_size: int | None = None
    layers: Literal["all"] | list[int] | None = None
    sizes: tuple[int, ...] = ()
    untrained: bool = False
    mean: Any = None
    std: Any = None
    is_default: bool = False

    @classmethod
    def parse(
        cls,
        scores: str | None,
        layers: str | None,
        sizes: str | None,
        checkpoints: bool,
        data: Collection[Any],
        **rest: Any,
    ) -> Self:
        """From the options as they were typed. `checkpoints` says if a model is a pattern."""
        named = usual_scores(data) if scores is None else _words(scores) or [""]
        for word in (word for word in named if word not in SCORES):
            raise InputError(f"--scores: there is no score '{word}'. {nearest(word, SCORES)}")
        chosen = tuple(score for score in SCORES if score in named)
        if (layers or sizes or checkpoints) and not set(chosen) & set(METRICS):
            raise InputError(
                "Layers, sizes and checkpoints are scored without training. Add one of "
                f"{', '.join(METRICS)} to --scores."
            )
        return cls(
            scores=chosen,
            is_default=scores is None,
            layers=layer_numbers(layers),
            sizes=tuple(_numbers("--sizes", sizes, "224,448")),
            **rest,
        )

    @property
    def image_size(self) -> int:
        """Of every model, unless a published protocol has its own and none was stated."""
        return self.stated_size or USUAL_SIZE

    @property
    def quick(self) -> tuple[str, ...]:
        return tuple(score for score in self.scores if score in METRICS)

    @property
    def is_quick(self) -> bool:
        """Whether nothing is trained."""
        return self.scores == self.quick


def layer_numbers(text: str | None) -> Literal["all"] | list[int]:
    every = _words(text or "") == ["all"]
    return "all" if every else _numbers("--layers", text, "all, or 3,7,11")


def usual_scores(data: Collection[Any]) -> list[str]:
    """Those that need no training. To give data that has no other use is to ask for training."""
    found: list[str] = []
    for each in data or [Sprites()]:
        trained = ["vqa"] if isinstance(each, Photographs) else ["probes", "vqa"]
        usual = quick.usual_scores(getattr(each, "has_training", False))
        found += [score for score in possible_scores(each) if score in usual] or trained
    return found


def data_entries(
    catalogue: Catalogue,
    data: Sequence[Typed],
    questions: Sequence[Typed],
    upright: bool | None = None,
    **shared: Any,
) -> dict[str, dict[str, Any] | None]:
    """Each data set's name, and its entry unless `params.yaml` has it.

    A path comes before a name, as in `evaluate`. `shared` goes into each entry that takes it.
    """
    found: dict[str, dict[str, Any] | None] = {}
    for each in dict.fromkeys([*data, *questions]):
        given, name = each
        is_path = (path := Path(given).expanduser()).exists()
        if (name != given or is_path) and name in (*catalogue.datasets, *found, CAMOUFLAGE):
            raise InputError(f"Another data set is named '{name}'. Choose another name.")
        if given in catalogue.datasets and not is_path:
            renamed = name not in (None, given)
            found[name or given] = asdict(catalogue.datasets[given]) if renamed else None
            continue
        if not is_path:
            hint = "" if each in questions else f" {nearest(given, catalogue.datasets)}"
            raise InputError(f"'{given}' is no file, folder or data set of params.yaml.{hint}")
        entry: dict[str, Any] = {"kind": "own_questions"} if each in questions else _labels(path)
        name = name or _unused(
            path.resolve().stem, {*catalogue.datasets, *found, CAMOUFLAGE, SPRITES}
        )
        if entry.get("path", str(path)) == str(path):
            entry["path"] = given
        if upright is not None and entry["kind"] in ("own_boxes", "own_masks"):
            entry["upright"] = upright
        settings = build(Dataset, entry)
        found[name] = entry | {k: v for k, v in shared.items() if v and hasattr(settings, k)}
    if shared.get("images") and not any("images" in (entry or ()) for entry in found.values()):
        raise InputError("This data's own layout says where its images lie. Leave out --images.")
    if upright is not None and not any("upright" in (entry or ()) for entry in found.values()):
        raise InputError("--upright and --no-upright need the path of your own boxes or masks.")
    return found


def data_settings(catalogue: Catalogue, name: str, entry: dict[str, Any] | None) -> Any:
    settings = build(Dataset, entry) if entry else catalogue.datasets[name]
    return catalogue.datasets[settings.of] if isinstance(settings, Subset) else settings


def _labels(path: Path) -> dict[str, Any]:
    """Questions or scenes, if that is what the file lists; otherwise boxes or masks."""
    if path.suffix.lower() in TABLES or _is_array(path):
        return {"kind": "own_questions"}
    try:
        next(stream_records(path, "scenes"))
    except InputError:
        return own_entry(path)
    return {"kind": "own_scenes", "max_objects": SceneFile(path).vocabulary.max_objects}


def _is_array(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(256).lstrip().startswith("[")


def _words(text: str) -> list[str]:
    return re.findall(r"[^,;\s]+", text.lower())


def _numbers(option: str, text: str | None, example: str) -> list[int]:
    try:
        return [*dict.fromkeys(int(word) for word in _words(text or ""))]
    except ValueError:
        raise InputError(f"{option}: '{text}' is no list of numbers. Write {example}.") from None


def _unused(name: str, taken: Container[str]) -> str:
    names = (name + (f"-{number}" if number > 1 else "") for number in count(1))
    return next(each for each in names if each not in taken)
