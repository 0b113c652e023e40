"""A JSON object whose lists are too long to hold, read an entry at a time.

Each entry comes with its place in the file, so that it can be read again when it is needed.
"""

import codecs
import io
import json
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO

from objlens.config.errors import InputError

CHUNK_BYTES, MAX_ENTRY_BYTES = 2**20, 2**27

_SPACE = re.compile(r"[ \t\r\n]*")
_DECODER = json.JSONDecoder()


class JsonFile:
    def __init__(self, path: Path) -> None:
        self.path, self._absolute = path, path.absolute()
        with path.open("rb") as file:
            self._encoding = json.detect_encoding(file.read(4))

    def entries(self) -> Iterator[tuple[str | None, Any, int, int]]:
        """For each entry of each list: the list's key, the entry, its first byte and its length.

        An empty list, or another value, comes whole, with a length of 0. The key is None if the
        file is no object.
        """
        with self._open() as file:
            text = _Text(file)
            try:
                yield from text.entries()
            except (ValueError, RecursionError) as error:
                cause = getattr(error, "msg", error)
                raise InputError(
                    f"{self.path} is not valid JSON ({cause}, after byte {text.place:,}). "
                    "Save it again, whole."
                ) from None

    def entry(self, start: int, length: int) -> Any:
        with self._open() if self._encoding == "utf-8" else io.BytesIO(self._recoded) as file:
            file.seek(start)
            return json.loads(file.read(length))

    @cached_property
    def _recoded(self) -> bytes:
        with self._open() as file:
            return file.read()

    def _open(self) -> BinaryIO:
        """Places are counted in bytes of plain UTF-8."""
        file, encoding = self._absolute.open("rb"), self._encoding
        return (
            file if encoding == "utf-8" else codecs.EncodedFile(file, "utf-8", encoding, "replace")
        )


class _Text:
    """A window on the file. It is decoded as Latin-1, in which each byte is one character."""

    def __init__(self, file: BinaryIO) -> None:
        self.file, self.text, self.before, self.at = file, "", 0, 0

    @property
    def place(self) -> int:
        return self.before + self.at

    def entries(self) -> Iterator[tuple[str | None, Any, int, int]]:
        if self._next() != "{":
            yield None, [] if self._next() == "[" else self._value()[0], 0, 0
            return
        for _ in self._parts("}"):
            key = str(self._value()[0])
            self._take(":")
            length = 0
            if self._next() != "[":
                yield key, self._value()[0], 0, 0
                continue
            for _ in self._parts("]"):
                value, start, length = self._value()
                yield key, value, start, length
            if not length:
                yield key, [], 0, 0
        if self._next():
            raise ValueError("more follows its end")

    def _parts(self, closing: str) -> Iterator[None]:
        """Steps over the brackets and commas, and pauses at each part between them."""
        self.at += 1
        if self._next() == closing:
            self.at += 1
            return
        yield
        while self._take("," + closing) == ",":
            yield

    def _take(self, expected: str) -> str:
        if not (found := self._next()) or found not in expected:
            raise ValueError(f"expecting {' or '.join(map(repr, expected))}")
        self.at += 1
        return found

    def _next(self) -> str:
        """The next character that is no space. Empty at the end."""
        while True:
            self.at = _SPACE.match(self.text, self.at).end()  # type: ignore[union-attr]
            if self.at < len(self.text) or not self._more():
                return self.text[self.at : self.at + 1]

    def _value(self) -> tuple[Any, int, int]:
        self._next()
        while True:
            try:
                value, end = _DECODER.raw_decode(self.text, self.at)
            except ValueError:
                if not self._more():
                    raise
                continue
            # A number that the window cuts would pass for a shorter one.
            if end + 2 < len(self.text) or not self._more():
                break
        start, part = self.place, self.text[self.at : end]
        self.at = end
        return value if part.isascii() else json.loads(part.encode("latin-1")), start, len(part)

    def _more(self) -> bool:
        held = len(self.text) - self.at
        if held > MAX_ENTRY_BYTES:
            raise ValueError(f"no entry ends within {MAX_ENTRY_BYTES // 2**20} MB")
        if data := self.file.read(max(CHUNK_BYTES, held)):
            self.before += self.at
            self.text, self.at = self.text[self.at :] + data.decode("latin-1"), 0
        return bool(data)
