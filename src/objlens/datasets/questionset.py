"""The stored form of questions, whether generated or VQA-v2's.

| HDF5 name | Holds |
|---|---|
| `image` | (questions,) the row in the image set |
| `answer`, `category` | (questions,) positions in the attributes `answers` and `categories` |
| `text`, `text_ends` | UTF-8, compressed; question i owns bytes `ends[i - 1]:ends[i]` |
| `program`, `program_ends` | Likewise, in postfix form. Generated questions only |
| `template` | (questions,) a position in the attribute `templates`. Generated questions only |
| attribute `choices` | How many of the first `answers` occur in training. Absent: all |
| attribute `splits` | JSON, `{name: [start, stop]}`. Splits may overlap |
"""

import json
import os
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Self

import h5py
import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from objlens.config.errors import InputError
from objlens.datasets.imageset import write_splits
from objlens.store import hdf5

KIND = "questions"
CHUNK_BYTES = 1 << 15


class QuestionWriter:
    """Writes questions a batch at a time, in constant memory. Use in a `with` block.

    Args:
        answers, categories, templates: The names that `append`'s codes stand for.
        choices: See `QuestionSet`.
    """

    def __init__(
        self,
        path: Path,
        answers: Sequence[str],
        categories: Sequence[str],
        templates: Sequence[str] = (),
        choices: int | None = None,
    ) -> None:
        self.splits: dict[str, range] = {}
        self._file = hdf5.create(path, KIND)
        # Left alone, the metadata cache keeps the index of every chunk written.
        cache = self._file.id.get_mdc_config()
        cache.set_initial_size = True
        cache.initial_size = cache.min_size = cache.max_size = 4 * CHUNK_BYTES
        self._file.id.set_mdc_config(cache)
        self._sizes = {
            "answer": len(answers),
            "category": len(categories),
            "template": len(templates),
        }
        columns: dict[str, DTypeLike] = {"image": np.int32, "text": np.uint8, "text_ends": np.int64}
        columns |= {"answer": np.int16, "category": np.int16}
        if templates:
            columns |= {"template": np.int16, "program": np.uint8, "program_ends": np.int64}
        self._columns = {
            name: self._file.create_dataset(
                name,
                (0,),
                dtype,
                maxshape=(None,),
                chunks=(CHUNK_BYTES // np.dtype(dtype).itemsize,),
                compression=1,
                shuffle=True,
                # Only the last chunk is written to again; the default cache hoards the others.
                rdcc_nbytes=2 * CHUNK_BYTES,
            )
            for name, dtype in columns.items()
        }
        self._file.attrs["answers"] = json.dumps(list(answers))
        self._file.attrs["categories"] = json.dumps(list(categories))
        self._file.attrs["templates"] = json.dumps(list(templates))
        if choices is not None:
            self._file.attrs["choices"] = choices

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        write_splits(self._file, self.splits)
        self._file.close()

    def append(
        self,
        split: str | Sequence[str],
        images: ArrayLike,
        texts: Sequence[str],
        answers: ArrayLike,
        categories: ArrayLike,
        templates: ArrayLike | None = None,
        programs: Sequence[str] | None = None,
    ) -> None:
        """Add questions to the end of a split, or of several at once: `("val", "test")`.

        A split's batches must follow one another. Answers, categories and templates are codes.
        """
        start = len(self._columns["image"])
        for name in [split] if isinstance(split, str) else split:
            rows = self.splits.get(name, range(start, start))
            if rows.stop != start:
                raise ValueError(f"The questions of split '{name}' are not consecutive.")
            self.splits[name] = range(rows.start, start + len(texts))

        codes = {"image": images, "answer": answers, "category": categories}
        strings = {"text": texts}
        if "template" in self._columns:
            if templates is None or programs is None or len(programs) != len(texts):
                raise ValueError("Each generated question needs its template and its program.")
            codes["template"], strings["program"] = templates, programs
        for name, column in codes.items():
            values = np.asarray(column, np.int64)
            valid = (values >= 0) & (values < self._sizes.get(name, 2**31))
            if values.shape != (len(texts),) or not valid.all():
                raise ValueError(f"'{name}' needs one valid code for each question.")
            hdf5.extend(self._columns[name], values)
        for name, lines in strings.items():
            encoded = [line.encode() for line in lines]
            lengths = np.fromiter(map(len, encoded), np.int64)
            hdf5.extend(self._columns[f"{name}_ends"], len(self._columns[name]) + lengths.cumsum())
            hdf5.extend(self._columns[name], np.frombuffer(b"".join(encoded), np.uint8))


class QuestionSet(hdf5.Reader):
    """Stored questions.

    Attributes:
        answers, categories, templates: The names that the codes stand for.
        choices: A head chooses among this many of the first answers. The rest are right for test
            questions alone, which it therefore gets wrong.
    """

    def __init__(self, path: Path) -> None:
        super().__init__(path, KIND)
        self._columns: dict[tuple[int, str], h5py.Dataset] = {}
        attrs = self.file.attrs
        self.answers: tuple[str, ...] = tuple(json.loads(attrs["answers"]))
        self.choices = int(attrs.get("choices", len(self.answers)))
        self.categories: tuple[str, ...] = tuple(json.loads(attrs["categories"]))
        self.templates: tuple[str, ...] = tuple(json.loads(attrs["templates"]))
        self.splits = {name: range(*span) for name, span in json.loads(attrs["splits"]).items()}

    def __getstate__(self) -> dict[str, object]:
        return super().__getstate__() | {"_columns": {}}

    def __len__(self) -> int:
        return len(self.image)

    @property
    def image(self) -> h5py.Dataset:
        return self._column("image")

    @property
    def answer(self) -> h5py.Dataset:
        return self._column("answer")

    @property
    def category(self) -> h5py.Dataset:
        return self._column("category")

    @property
    def template(self) -> h5py.Dataset:
        return self._column("template")

    def checked_splits(self) -> dict[str, range]:
        """Refuses a set that cannot train and test a model."""
        for name in ("train", "val", "test"):
            if not self.splits.get(name):
                raise InputError(
                    f"{self.path} has no {name} question. Give that split more images."
                )
        return self.splits

    def texts(self, start: int, stop: int) -> list[str]:
        """Read in runs: a chunk of about 300 questions is decompressed to reach any one."""
        return self._strings("text", start, stop)

    def programs(self, start: int, stop: int) -> list[str]:
        return self._strings("program", start, stop)

    def _column(self, name: str) -> h5py.Dataset:
        key = os.getpid(), name
        if key not in self._columns:
            self._columns[key] = self.file[name]
        return self._columns[key]

    def _strings(self, name: str, start: int, stop: int) -> list[str]:
        ends = self._column(f"{name}_ends")[max(start - 1, 0) : stop].tolist()
        bounds = ends if start else [0, *ends]
        if len(bounds) < 2:
            return []
        first = bounds[0]
        data = self._column(name)[first : bounds[-1]].tobytes()
        return [data[a - first : b - first].decode() for a, b in pairwise(bounds)]
