"""Reading `params.yaml`: studies extend one another, and all are validated at once."""

import dataclasses
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, get_args

from ruamel.yaml import YAML, YAMLError

from objlens.config.corrected import mend_objlens, mend_tokencut
from objlens.config.errors import InputError, nearest
from objlens.config.idle import check_entries, refuse_idle
from objlens.config.retired import refusing, without_retired
from objlens.config.scenes import OcLibrary
from objlens.config.shipped import shipped
from objlens.config.study import Catalogue, Study
from objlens.config.validate import Place, SettingError, build
from objlens.config.vqa import Baseline

PARAMS = Path("params.yaml")
# Each file here is one study, as `objlens compare` saves it.
COMPARISONS = Path("comparisons")
MAX_BYTES, MAX_VALUES, MAX_DEPTH = 1_000_000, 100_000, 20

CATALOGUE_KEYS = [field.name for field in dataclasses.fields(Catalogue)]
STUDY_KEYS = ["extends", *(f.name for f in dataclasses.fields(Study) if f.name != "name")]
# A setting with one of these names refers to entries of that part of the catalogue.
REFERENCES = {"of": "datasets", "answer_for": "models"} | {
    name: key for key in CATALOGUE_KEYS for name in (key, key[:-1])
}
# It belongs to no study, so it enters no fingerprint.
Device = Literal["auto", "cpu"]


@dataclass(frozen=True)
class Settings:
    targets: tuple[str, ...]
    catalogue: Catalogue
    studies: dict[str, Study]
    store: str | None = None
    device: Device = "auto"
    comparisons: tuple[str, ...] = ()
    # Elsewhere there are only comparisons, which use the catalogue that objlens ships.
    in_study_folder: bool = True

    def study(self, name: str) -> Study:
        if name not in self.studies:
            raise InputError(f"{PARAMS} has no study '{name}'. {nearest(name, self.studies)}")
        return self.studies[name]


def default_params() -> Path:
    """The current folder's `params.yaml` if it is objlens's, else the one that objlens ships."""
    if PARAMS.is_file() and re.search(rb"(?m)^studies:", PARAMS.read_bytes()):
        return PARAMS
    return shipped(PARAMS.name)


def comparison_file(name: str) -> Path:
    return COMPARISONS / f"{name}.yaml"


def saved_comparisons() -> dict[str, bytes]:
    """The current folder's, by name. Other people's files may lie among them."""
    files = (file for file in sorted(COMPARISONS.glob("[!.]*.yaml")) if file.is_file())
    texts = {file.stem: file.read_bytes() for file in files if file.stat().st_size <= MAX_BYTES}
    return {name: text for name, text in texts.items() if re.search(rb"(?m)^answer_for:", text)}


def load_settings(path: Path = PARAMS, comparisons: Mapping[str, bytes] | None = None) -> Settings:
    """The current folder's settings take in its `comparisons`, by default the saved ones."""
    borrowed = False
    if path == PARAMS:
        borrowed = comparisons is not None or bool(comparisons := saved_comparisons())
        if borrowed := borrowed and default_params() != PARAMS:
            path = default_params()
    document = _read(path, without=("studies", "targets") * borrowed)
    saved = {name: parse(comparison_file(name), text) for name, text in (comparisons or {}).items()}
    layers: list[Place] = [()]  # where the value at fault may be written, the likeliest first

    def where(place: Place) -> str:
        top = (*layers[0], *place)
        if top[:1] == ("studies",) and len(top) > 1 and (name := str(top[1])) in saved:
            return f"{comparison_file(name)}{_locate(saved[name], [(), ('changes',)], top[2:])}"
        return f"{path}{_locate(document, layers, place)}"

    try:
        _check_keys(document, ["targets", "store", "device", *CATALOGUE_KEYS, "studies"], ())
        targets = build(tuple[str, ...], document.get("targets") or [], ("targets",))
        store = build(str, document.get("store") or "", ("store",)) or None
        device = build(Device, document.get("device") or "auto", ("device",))
        mend_objlens(document.get("methods"))
        shared = {key: document[key] for key in CATALOGUE_KEYS if key in document}
        # As a study with nothing else, so that pydantic need derive only one large schema.
        bare = build(Study, {**shared, "name": ""})
        catalogue = Catalogue(**{key: getattr(bare, key) for key in CATALOGUE_KEYS})
        _check_references(catalogue)

        written = document.get("studies") or {}
        if saved and isinstance(written, Mapping):
            for name in saved.keys() & written.keys():
                raise SettingError(
                    ("studies", name), f"{path} has this study too. Rename the file."
                )
            written = {**written, **{name: _as_study(each) for name, each in saved.items()}}
            targets += tuple(f"results/{name}/report.html" for name in saved)
        _check_studies(written)
        mend_tokencut(written)
        ancestries = {name: _ancestry(name, written) for name in written}
        studies, usable = {}, {}
        for name, ancestry in ancestries.items():
            layers = [*(("studies", ancestor) for ancestor in ancestry), ()]
            merged: dict[str, Any] = shared
            for ancestor in reversed(ancestry):
                merged = _merge(merged, written[ancestor])
            merged.pop("extends", None)
            studies[name] = build(Study, {**without_retired(merged), "name": name})
            _check_references(studies[name])
            check_entries(studies[name], written[name].get("vqa") or ())
            usable[name] = refusing(studies[name], merged, where)
        for name, study in studies.items():
            layers = [("studies", name)]
            heirs = [studies[heir] for heir, ancestry in ancestries.items() if name in ancestry]
            refuse_idle(study, written[name], heirs)
    except SettingError as error:
        raise InputError(f"{where(error.place)}: {error.cause}") from None
    return Settings(
        tuple(dict.fromkeys(targets)), catalogue, usable, store, device, (*saved,), not borrowed
    )


def _as_study(comparison: Any) -> Any:
    """`names` only serves the command, which rewrites all of the file but `changes`."""
    if not isinstance(comparison, Mapping):
        return comparison
    written = {key: each for key, each in comparison.items() if key not in ("names", "changes")}
    return _merge(written, comparison.get("changes") or {})


def _read(path: Path, without: tuple[str, ...] = ()) -> Any:
    if not path.is_file():
        raise InputError(f"{path} is missing. Run this in the folder that holds it.")
    with path.open("rb") as file:
        document = parse(path, file.read(MAX_BYTES + 1))
    for key in without:
        del document[key]
    return document


def parse(path: Path, text: bytes) -> Any:
    """The YAML in `text`, which is or will be the content of `path`."""
    too_much = f"{path} is over the limit of 1 MB, {MAX_VALUES:,} values or {MAX_DEPTH} levels."
    if len(text) > MAX_BYTES:
        raise InputError(too_much)
    try:
        document = YAML().load(text)
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        line = f", line {mark.line + 1}" if mark else ""
        cause = " ".join(str(getattr(error, "problem", error)).split())[:200]
        raise InputError(f"{path}{line}: not valid YAML: {cause}. Correct the file.") from None
    except (TypeError, ValueError, KeyError) as error:  # a value that its tag or its looks belie
        raise InputError(
            f"{path}: not valid YAML: {error!s:.200}. Put text that looks like a date, or that "
            "starts with ! or {, in quotes."
        ) from None
    except RecursionError:
        raise InputError(too_much) from None

    pending = [(document, 0)]  # anchors can make a small file stand for a huge or endless one
    for _ in range(MAX_VALUES):
        value, depth = pending.pop()
        if depth > MAX_DEPTH:
            break
        if isinstance(value, Mapping):
            _refuse_compound_keys(value, path)
        if isinstance(value, Mapping | list):
            children = value.values() if isinstance(value, Mapping) else value
            pending += [(child, depth + 1) for child in children]
        if not pending:
            return document
    raise InputError(too_much)


def _refuse_compound_keys(section: Any, path: Path) -> None:
    """To YAML, a template's `{{ name }}` is a mapping whose key is a mapping."""
    for key in section:
        if isinstance(key, Mapping | tuple):
            line = (section.lc.data or {}).get(key, [section.lc.line])[0] + 1
            raise InputError(
                f"{path}, line {line}: a key is in brackets or braces, as in a template's "
                "{{ name }}. objlens fills in no template: write the value itself."
            )


def _check_keys(section: Any, keys: list[str], place: Place) -> None:
    if not isinstance(section, Mapping):
        raise SettingError(place, f"must hold 'key: value' pairs. {nearest('', keys)}")
    for key in section:
        if key not in keys:
            raise SettingError((*place, key), f"unknown key. {nearest(str(key), keys)}")


def _check_studies(studies: Any) -> None:
    if not isinstance(studies, Mapping):
        raise SettingError(("studies",), "must hold 'name: settings' pairs.")
    for name, study in studies.items():
        usable = isinstance(name, str) and re.fullmatch(r"[A-Za-z0-9][\w.-]*", name, re.ASCII)
        if not usable or name in ("store", "object_dino"):
            cause = "a study names a folder, so use text of letters, digits, '_', '-' and '.'"
            raise SettingError(("studies", name), f"{cause}, other than store and object_dino.")
        _check_keys(study, STUDY_KEYS, ("studies", name))


def _ancestry(name: str, studies: Mapping[str, Any]) -> list[str]:
    """The study, the one it extends, and so on."""
    ancestry = [name]
    while (parent := studies[ancestry[-1]].get("extends")) is not None:
        parent, place = str(parent), ("studies", ancestry[-1], "extends")
        if parent not in studies:
            raise SettingError(place, f"no study is named '{parent}'. {nearest(parent, studies)}")
        if parent in ancestry:
            circle = " -> ".join([*ancestry, parent])
            raise SettingError(place, f"studies extend in a circle ({circle}). Remove one link.")
        ancestry.append(parent)
    return ancestry


def _merge(parent: Any, child: Any) -> Any:
    """Mappings merge key by key, unless their kinds differ. Anything else is replaced."""
    if not (isinstance(parent, Mapping) and isinstance(child, Mapping)):
        return child
    if child.get("kind", parent.get("kind")) != parent.get("kind"):
        return child
    merged = dict(parent) | {key: _merge(parent.get(key), value) for key, value in child.items()}
    if "overrides" not in child and isinstance(parent.get("overrides"), list):
        # Who writes `steps: 500` means every run, those that the parent singles out included.
        merged["overrides"] = [_less(override, child) for override in parent["overrides"]]
    if "tested" not in child and isinstance(parent.get("tested"), Mapping):
        # Likewise a method's `size: 320` means every backbone.
        merged["tested"] = {name: _less(own, child) for name, own in parent["tested"].items()}
    return merged


def _less(special: Any, general: Mapping[str, Any]) -> Any:
    if not isinstance(special, Mapping):
        return special
    return {key: value for key, value in special.items() if key not in general}


def _check_references(catalogue: Catalogue) -> None:
    for name in set(catalogue.models) & set(get_args(Baseline)):
        raise SettingError(("models", name), "this name belongs to a baseline. Choose another.")
    for place, section, name in _references(catalogue, ()):
        picks_runs = section == "models" and {"where", "only", "exclude", "exclude_seeds"} & {
            *place
        }
        known = [*getattr(catalogue, section), *(get_args(Baseline) if picks_runs else ())]
        if name not in known:
            raise SettingError(place, f"'{name}' is not under {section}. {nearest(name, known)}")


def _references(value: Any, place: Place) -> Iterator[tuple[Place, str, str]]:
    if dataclasses.is_dataclass(value):
        for key, item in vars(value).items():
            # The object-centric-library's `dataset` is the name of one of its own files.
            refers = key in REFERENCES and not isinstance(value, OcLibrary)
            for name in item if isinstance(item, tuple) else [item]:
                if refers and isinstance(name, str):
                    yield (*place, key), REFERENCES[key], name
            yield from _references(item, (*place, key))
    elif isinstance(value, Mapping | tuple):
        for step, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _references(item, (*place, step))


def _locate(document: Any, layers: list[Place], place: Place) -> str:
    """The line and dotted name of `place`, in the layer that spells out the most of it."""

    def follow(layer: Place) -> tuple[int, int | None, Place]:
        node, line, depth = document, None, -len(layer)
        for key in (*layer, *place):
            try:
                line, node = node.lc.data[key][0] + 1, node[key]
            except (AttributeError, KeyError, TypeError):
                break
            depth += 1
        return depth, line, (*layer, *place)

    _, line, keys = max(map(follow, layers), key=lambda found: found[0])
    return (f", line {line}" if line else "") + (f", {'.'.join(map(str, keys))}" if keys else "")
