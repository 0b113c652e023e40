"""DeepMind's gzip TFRecords, read without TensorFlow.

A record is its length, that length's checksum, a `tf.train.Example` and the example's checksum.
The examples store an image as a list of one-byte strings: a million of them in a CLEVR record,
which a protobuf library would make into a million objects. Here they are one strided array.
"""

import gzip
import math
import struct
import zlib
from collections.abc import Iterator
from itertools import count
from pathlib import Path

import google_crc32c
import numpy as np
from numpy.typing import NDArray

from objlens.config.errors import InputError

MAX_RECORD_BYTES = 64 << 20  # A CLEVR record, the largest, has 3.2 MB.
_BYTES_LIST, _FLOAT_LIST = 1, 2


class Example:
    """One record's features, each decoded only when asked for."""

    def __init__(self, data: bytes, where: str) -> None:
        self.where = where
        self._features: dict[str, tuple[int, memoryview]] = {}
        for _, features in _fields(memoryview(data)):
            for _, entry in _fields(features):
                pair = dict(_fields(entry))
                for kind, values in _fields(pair[2]):
                    self._features[str(pair[1], "utf-8")] = kind, values

    def floats(self, name: str, *shape: int) -> NDArray[np.float32]:
        values = self._values(name, _FLOAT_LIST, shape)
        try:
            packed = b"".join(run for _, run in _fields(values))
            return np.frombuffer(packed, "<f4").reshape(shape)
        except (ValueError, IndexError):
            raise self._lacks(name, shape) from None

    def uint8(self, name: str, *shape: int) -> NDArray[np.uint8]:
        values = self._values(name, _BYTES_LIST, shape)
        if len(values) != 3 * math.prod(shape):
            raise self._lacks(name, shape)
        # Each value follows two bytes that say "field 1, length 1".
        items = np.frombuffer(values, [("header", "<u2"), ("value", "u1")])
        if (items["header"] != 0x010A).any():
            raise self._lacks(name, shape)
        return items["value"].reshape(shape)

    def _values(self, name: str, kind: int, shape: tuple[int, ...]) -> memoryview:
        if name not in self._features or self._features[name][0] != kind:
            raise self._lacks(name, shape)
        return self._features[name][1]

    def _lacks(self, name: str, shape: tuple[int, ...]) -> InputError:
        return InputError(
            f"{self.where} has no feature '{name}' of shape {shape}. "
            "Check that the file is this data set's, and of the right variant."
        )


def read_examples(path: Path) -> Iterator[Example]:
    """The records in order. Each is checked against its checksums before it is used."""
    with gzip.open(path) as file:
        for index in count():
            try:
                header = file.read(12)
                if not header:
                    return
                (length,) = struct.unpack("<Q", _checked(header[:8], header[8:]))
                if length > MAX_RECORD_BYTES:
                    raise ValueError(f"a record of over {MAX_RECORD_BYTES >> 20} MB")
                example = Example(
                    _checked(file.read(length), file.read(4)), f"{path}: record {index}"
                )
            except (EOFError, gzip.BadGzipFile, zlib.error, ValueError, LookupError) as error:
                cause = "it is cut short" if isinstance(error, EOFError) else error
                raise InputError(
                    f"{path} cannot be read as gzip TFRecords, at record {index:,} ({cause}). "
                    "Download it again, and leave it compressed."
                ) from None
            yield example


def _checked(data: bytes, checksum: bytes) -> bytes:
    if len(checksum) < 4:
        raise EOFError
    crc = google_crc32c.value(data)
    if ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF != int.from_bytes(checksum, "little"):
        raise ValueError("a checksum does not match")
    return data


def _fields(message: memoryview) -> Iterator[tuple[int, memoryview]]:
    """The number and content of each field of a protobuf message, all length-delimited."""
    at = 0
    while at < len(message):
        number, wire_type = divmod(message[at], 8)
        length = 0
        for shift in range(0, 64, 7):
            at += 1
            length |= (message[at] & 0x7F) << shift
            if message[at] < 0x80:
                break
        start, at = at + 1, at + 1 + length
        if wire_type != 2 or at > len(message):
            raise ValueError("a record is not a tf.train.Example")
        yield number, message[start:at]
