"""What is in a file that `torch.save` or safetensors wrote. No code that it names is run.

PyTorch's restricted loader refuses a whole file for one NumPy scalar or settings object beside the
weights. Here nothing that a pickle names is imported: each tensor becomes a note of where its bytes
lie, and every other object an inert stand-in.
"""

import copy
import io
import json
import pickle
import re
import zipfile
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import IO, Any, NamedTuple

from objlens.backbones.folders import check_file
from objlens.config.errors import InputError

MOST_VALUES = 2_000_000  # in all of a file's dictionaries
MOST_HEADER = 100_000_000  # bytes, as in safetensors
DTYPE = re.compile(r"bool|(?:b?float|u?int|complex)(\d+)\w*")
LEGACY_MAGIC = 0x1950A86A20F9469CFC6C
STORAGES = {
    "DoubleStorage": "float64",
    "FloatStorage": "float32",
    "HalfStorage": "float16",
    "BFloat16Storage": "bfloat16",
    "LongStorage": "int64",
    "IntStorage": "int32",
    "ShortStorage": "int16",
    "CharStorage": "int8",
    "ByteStorage": "uint8",
    "BoolStorage": "bool",
    "ComplexFloatStorage": "complex64",
    "ComplexDoubleStorage": "complex128",
    "UntypedStorage": "uint8",
}

# Gives the bytes of the storage with this key.
Bytes = Callable[[str], bytes]


def read_outline(path: Path) -> tuple[dict[str, tuple[int, ...]], dict[str, Any]]:
    """The tensors' shapes, and the plain values that are saved beside them, by dotted keys."""
    with opened(path) as (content, _):
        if content is not None:
            shapes = {key: tuple(place.shape) for key, place in places(content)}
            return shapes, dict(_settings(content))
        with path.open("rb") as file:
            header = json.loads(file.read(min(int.from_bytes(file.read(8), "little"), MOST_HEADER)))
        return {
            key: tuple(each["shape"]) for key, each in header.items() if key != "__metadata__"
        }, {}


@contextmanager
def opened(path: Path) -> Iterator[tuple[Any, Bytes]]:
    """The pickle's content, which is None for safetensors."""
    check_file(path)
    if not path.is_file():
        raise InputError(f"{path} is not a file. Name a checkpoint that exists.")
    try:
        with path.open("rb") as file:
            if path.suffix.lower() == ".safetensors":
                yield None, str.encode
            else:
                yield _archive(file) if file.peek(2)[:2] == b"PK" else _legacy(file)
    except (InputError, PermissionError):
        raise
    except Exception:  # a damaged pickle raises almost anything
        raise InputError(
            f"{path} is damaged, is still being written, or is no checkpoint. Give a whole file "
            "from torch.save, or a .safetensors file."
        ) from None


class Place(NamedTuple):
    """Where a tensor lies."""

    key: str
    dtype: str
    offset: int
    shape: tuple[int, ...]
    stride: tuple[int, ...]


class _Inert(dict):
    """Any other class, function or object. It keeps items, and a module's weights."""

    __hash__ = object.__hash__  # type: ignore[assignment]
    __eq__ = object.__eq__

    def __init__(self, *_arguments: Any, **_keywords: Any) -> None:
        pass

    def __call__(self, *_arguments: Any) -> "_Inert":
        return _Inert()

    def __setstate__(self, state: Any) -> None:
        if isinstance(state, dict) and "_modules" in state:
            self.update({**state["_parameters"], **state["_buffers"], **state["_modules"]})
            self.derived = state.get("_non_persistent_buffers_set", ())
        elif isinstance(state, dict):
            self.attributes = state

    def _ignore(self, _items: Any) -> None:
        pass

    append = extend = add = _ignore


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file, encoding="latin1")
        self.dtypes: dict[str, str] = {}

    def find_class(self, module: str, name: str) -> Any:
        """The functions are made afresh, since a pickle can set attributes of what it is given."""
        match module, name:
            case "collections", "OrderedDict":
                return OrderedDict
            case "builtins" | "__builtin__", "set":
                return set
            case "torch" | "torch.cuda" | "torch.storage", _ if name in STORAGES:
                return STORAGES[name]
            case "torch", _ if DTYPE.fullmatch(name):
                return name
            case "torch._utils", "_rebuild_tensor" | "_rebuild_tensor_v2":
                return lambda storage, *view: Place(*storage, *view[:3])
            case "torch._utils", "_rebuild_tensor_v3":
                return lambda storage, *view: Place(storage[0], view[5], *view[:3])
            case "torch._utils", _ if name.startswith(("_rebuild_parameter", "_rebuild_device_")):
                return lambda tensor, *_: tensor
            case "torch._tensor", "_rebuild_from_type_v2":
                return lambda rebuild, _type, arguments, _state: rebuild(*arguments)
        return _Inert

    def persistent_load(self, saved: Any) -> Any:
        if saved[0] != "storage":  # the source of a module's class, in the old format
            return _Inert
        self.dtypes[saved[2]] = saved[1]
        return saved[2], saved[1]


def _archive(file: IO[bytes]) -> tuple[Any, Bytes]:
    archive = zipfile.ZipFile(file)
    folder = archive.namelist()[0].partition("/")[0]

    def read(name: str) -> bytes:
        member = copy.copy(archive.getinfo(f"{folder}/{name}"))
        if not member.CRC:  # torch can be told to write no checksums
            del member.CRC
        return archive.read(member)

    if f"{folder}/byteorder" in archive.namelist() and read("byteorder") != b"little":
        raise InputError(f"{file.name} is big-endian. Load it with torch, and save it again.")
    return _Unpickler(io.BytesIO(read("data.pkl"))).load(), lambda key: read(f"data/{key}")


def _legacy(file: IO[bytes]) -> tuple[Any, Bytes]:
    """Before PyTorch 1.6: five pickles, then each storage's length and bytes."""
    if _Unpickler(file).load() != LEGACY_MAGIC:
        raise ValueError("not from torch.save")
    for _ in ("version", "system"):
        _Unpickler(file).load()
    reader = _Unpickler(file)
    content = reader.load()

    @cache
    def storages() -> dict[str, bytes]:
        found = {}
        for key in _Unpickler(file).load():
            bits = int(DTYPE.findall(reader.dtypes[key])[0] or 8)
            found[key] = file.read(int.from_bytes(file.read(8), "little") * bits // 8)
        return found

    return content, lambda key: storages().pop(key)


def places(content: Any) -> Iterator[tuple[str, Place]]:
    if type(content) in (list, tuple):  # such as (weights, optimiser, epoch)
        content = dict(enumerate(content))
    waiting: list[tuple[Any, tuple[str, ...], tuple[int, ...]]] = [(content, (), ())]
    for value, keys, within in waiting:
        if isinstance(value, Place):
            yield ".".join(keys), value
        elif isinstance(value, dict) and "param_groups" not in value and id(value) not in within:
            waiting += [
                (item, (*keys, str(key)), (*within, id(value)))
                for key, item in value.items()
                if isinstance(item, dict | Place) and key not in getattr(value, "derived", ())
            ]
        if len(waiting) > MOST_VALUES:
            raise InputError(
                f"A checkpoint may hold {MOST_VALUES:,} tensors. Save the model alone."
            )


def _settings(content: Any) -> Iterator[tuple[str, Any]]:
    """Numbers, texts and tuples of three numbers or fewer, from dictionaries and objects."""
    waiting, seen = [("", content)], set()
    for key, given in waiting:
        value = _unboxed(given)
        if isinstance(value, int | float | str):
            yield key, value
        elif type(value) in (list, tuple) and len(value) <= 3:
            items = tuple(map(_unboxed, value))
            if all(isinstance(each, int | float) for each in items):
                yield key, items
        elif isinstance(value, dict) and "param_groups" not in value and id(value) not in seen:
            seen.add(id(value))
            items = (*getattr(value, "attributes", {}).items(), *value.items())
            if len(key) < 1000 and len(waiting) < MOST_VALUES:
                waiting += [(f"{key}.{n}" if key else n, v) for n, v in items if isinstance(n, str)]


def _unboxed(value: Any) -> Any:
    """What a node of OmegaConf holds."""
    attributes = getattr(value, "attributes", {})
    return attributes.get("_content", attributes.get("_val", value))
