"""The tensors in a file that `torch.save` or safetensors wrote. No code that it names is run.

PyTorch's restricted loader refuses a whole file for one NumPy scalar or settings object beside the
weights. Here nothing that a pickle names is imported: each tensor becomes a note of where its bytes
lie, and every other object an inert stand-in.
"""

import copy
import io
import pickle
import zipfile
from collections import OrderedDict
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import IO, Any, NamedTuple

import torch
from safetensors.torch import load_file
from torch import Tensor

from objlens.config.errors import InputError

MOST_VALUES = 2_000_000  # in all of a file's dictionaries
LEGACY_MAGIC = 0x1950A86A20F9469CFC6C
STORAGES = {
    "DoubleStorage": torch.float64,
    "FloatStorage": torch.float32,
    "HalfStorage": torch.float16,
    "BFloat16Storage": torch.bfloat16,
    "LongStorage": torch.int64,
    "IntStorage": torch.int32,
    "ShortStorage": torch.int16,
    "CharStorage": torch.int8,
    "ByteStorage": torch.uint8,
    "BoolStorage": torch.bool,
    "ComplexFloatStorage": torch.complex64,
    "ComplexDoubleStorage": torch.complex128,
    "UntypedStorage": torch.uint8,
}

# Gives the bytes of the storage with this key.
Bytes = Callable[[str], bytes]


def read_tensors(path: Path) -> dict[str, Tensor]:
    """By dotted keys, such as `teacher.backbone.norm.weight`. An optimiser's are not read."""
    if not path.is_file():
        raise InputError(f"{path} is not a file. Name a checkpoint that exists.")
    try:
        if path.suffix.lower() == ".safetensors":
            return load_file(path)
        with path.open("rb") as file:
            content, read = _archive(file) if file.peek(2)[:2] == b"PK" else _legacy(file)
            storage = cache(lambda key: torch.frombuffer(bytearray(read(key)), dtype=torch.uint8))
            return {key: _tensor(place, storage) for key, place in _places(content)}
    except (InputError, PermissionError):
        raise
    except Exception:  # a damaged pickle raises almost anything
        raise InputError(
            f"{path} is damaged, is still being written, or is no checkpoint. Give a whole file "
            "from torch.save, or a .safetensors file."
        ) from None


class _Place(NamedTuple):
    """Where a tensor lies."""

    key: str
    dtype: torch.dtype
    offset: int
    shape: tuple[int, ...]
    stride: tuple[int, ...]


class _Inert(dict):
    """Any other class, function or object. It keeps a mapping's items and a module's weights."""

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

    def _ignore(self, _items: Any) -> None:
        pass

    append = extend = add = _ignore


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file, encoding="latin1")
        self.dtypes: dict[str, torch.dtype] = {}

    def find_class(self, module: str, name: str) -> Any:
        """The functions are made afresh, since a pickle can set attributes of what it is given."""
        match module, name:
            case "collections", "OrderedDict":
                return OrderedDict
            case "builtins" | "__builtin__", "set":
                return set
            case "torch" | "torch.cuda" | "torch.storage", _ if name in STORAGES:
                return STORAGES[name]
            case "torch", _ if isinstance(vars(torch).get(name), torch.dtype):
                return vars(torch)[name]
            case "torch._utils", "_rebuild_tensor" | "_rebuild_tensor_v2":
                return lambda storage, *view: _Place(*storage, *view[:3])
            case "torch._utils", "_rebuild_tensor_v3":
                return lambda storage, *view: _Place(storage[0], view[5], *view[:3])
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
    reader, storages = _Unpickler(file), {}
    content = reader.load()
    for key in _Unpickler(file).load():
        length = int.from_bytes(file.read(8), "little")
        storages[key] = file.read(length * reader.dtypes[key].itemsize)
    return content, storages.pop


def _places(content: Any) -> Iterator[tuple[str, _Place]]:
    if type(content) in (list, tuple):  # such as (weights, optimiser, epoch)
        content = dict(enumerate(content))
    waiting: list[tuple[Any, tuple[str, ...], tuple[int, ...]]] = [(content, (), ())]
    for value, keys, within in waiting:
        if isinstance(value, _Place):
            yield ".".join(keys), value
        elif isinstance(value, dict) and "param_groups" not in value and id(value) not in within:
            waiting += [
                (item, (*keys, str(key)), (*within, id(value)))
                for key, item in value.items()
                if isinstance(item, dict | _Place) and key not in getattr(value, "derived", ())
            ]
        if len(waiting) > MOST_VALUES:
            raise InputError(
                f"A checkpoint may hold {MOST_VALUES:,} tensors. Save the model alone."
            )


def _tensor(place: _Place, storage: Callable[[str], Tensor]) -> Tensor:
    if 0 in place.shape:
        return torch.empty(place.shape, dtype=place.dtype)
    return storage(place.key).view(place.dtype).as_strided(place.shape, place.stride, place.offset)
