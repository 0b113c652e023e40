"""Photographs as people have them: finding them, and reading them as 8-bit RGB."""

import hashlib
import os
import struct
import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from objlens.config.errors import InputError, say
from objlens.config.progress import progress
from objlens.datasets import remedies
from objlens.datasets.records import some

# Above the 200-megapixel cameras of telephones. Decoding an image this large takes 1 GB.
MAX_PIXELS = 250_000_000
Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS or 0, MAX_PIXELS)

SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".webp", ".avif", ".gif", ".bmp", ".jp2"}
    | {".tif", ".tiff", ".ppm", ".pgm", ".pbm", ".pnm", ".tga", ".heic", ".heif"}
)
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "GIF", "BMP", "JPEG2000", "TIFF", "PPM", "TGA")
SKIP = f"To leave such photographs out, {remedies.SKIP}."
GLANCE_SIDE, GLANCES_AT_ONCE = 128, 256

# What each value of the EXIF orientation tag asks for.
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
SIDEWAYS = frozenset(_TURNS[tag] for tag in (5, 6, 7, 8))
# Pillow's decoders raise all of these on damaged files.
_DAMAGE = (OSError, ValueError, SyntaxError, EOFError, RuntimeError, TypeError, struct.error)


def read_image(path: Path, *, upright: bool = True) -> Image.Image:
    """The image, or its first frame, in 8-bit RGB. Transparent parts are white, as viewers show.

    Args:
        upright: Turn it as its orientation tag says.
    """
    with _opened(path) as image:
        return as_rgb(image, upright=upright)


class Glance(NamedTuple):
    """A photograph as it is stored.

    Attributes:
        picture: It, squeezed to a square of `GLANCE_SIDE`.
        turn: What its orientation tag asks for.
        digest: Of the file.
    """

    size: tuple[int, int]
    picture: Image.Image
    turn: Image.Transpose | None
    digest: bytes

    @property
    def upright_size(self) -> tuple[int, int]:
        return self.size[::-1] if self.turn in SIDEWAYS else self.size

    def upright(self) -> Image.Image:
        return self.picture if self.turn is None else self.picture.transpose(self.turn)


def glance(path: Path) -> Glance:
    """Fails where `read_image` would. A JPEG is read to its end, but several times faster."""
    square = GLANCE_SIDE, GLANCE_SIDE
    with _opened(path) as image, path.open("rb") as file:
        size = image.size
        drafted = image.draft(None, square)
        picture = as_rgb(image, upright=False).resize(square, Image.Resampling.BOX)
        digest = hashlib.file_digest(file, "sha256").digest()
        return Glance(size if drafted else image.size, picture, _turn(image), digest)


def glances(photographs: Mapping[str, Path]) -> Iterator[tuple[str, Glance | str]]:
    """Each name with its glance, or with why there is none."""

    def attempt(name: str) -> tuple[str, Glance | str]:
        try:
            return name, glance(photographs[name])
        except InputError as error:
            return name, str(error)

    names = list(photographs)
    for start in range(0, len(names), GLANCES_AT_ONCE):
        with (
            warnings.catch_warnings(action="ignore"),  # undoes what the threads leave of theirs
            ThreadPoolExecutor(int(os.environ.get("OMP_NUM_THREADS", 4))) as pool,
        ):
            found = list(pool.map(attempt, names[start : start + GLANCES_AT_ONCE]))
        yield from found


def readable(
    photographs: Mapping[str, Path], skip: bool, remedy: str = SKIP
) -> tuple[list[str], dict[str, str]]:
    """The names that can be read, and why each other cannot. Call it before a long pass.

    Args:
        skip: Otherwise any that cannot be read is an error, which lists them all and `remedy`.
    """
    seen = progress("Checking photographs", glances(photographs), total=len(photographs))
    faults = {name: why for name, why in seen if isinstance(why, str)}
    refuse_unreadable(faults, len(photographs), skip, remedy)
    return [name for name in photographs if name not in faults], faults


def refuse_unreadable(
    faults: Mapping[str, str], total: int, skip: bool, remedy: str = SKIP
) -> None:
    listing = "".join(f"\n  {why}" for why in faults.values())
    count = f"{len(faults):,} of {total:,} photographs"
    if faults and len(faults) == total:
        raise InputError(f"No photograph can be read. {next(iter(faults.values()))}")
    if faults and not skip:
        raise InputError(f"{count} cannot be read. {remedy}{listing}")
    if faults:
        say(f"Left out {count}, which cannot be read:{listing}")


def left_out(names: Collection[str]) -> list[str]:
    """What tables say of skipped photographs."""
    return [f"photographs left out as unreadable ({len(names):,}): {some(names)}."] if names else []


@cache
def _learn_heic() -> None:
    """libheif turns a picture as it decodes, and the plugin then clears the orientation tag."""
    with suppress(ModuleNotFoundError):  # `benchmarks.gpu` runs without it, on JPEG files
        from pillow_heif import register_heif_opener

        register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    """A fault in the file, whenever in the block it shows, is an `InputError`."""
    _learn_heic()
    too_large = InputError(f"{path} has over {MAX_PIXELS // 10**6} megapixels. Scale it down.")
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise too_large
            yield image
    except Image.DecompressionBombError:
        raise too_large from None
    except UnidentifiedImageError:
        cause = "is not an image in a known format" if path.stat().st_size else "is empty"
        raise InputError(f"{path} {cause}. Save it as JPEG or PNG.") from None
    except _DAMAGE as error:
        if reason := getattr(error, "strerror", None):
            raise InputError(f"{path} cannot be read: {reason}.") from None
        raise InputError(f"{path} is damaged or cut short ({error}). Copy it again.") from None


def as_rgb(image: Image.Image, *, upright: bool = True) -> Image.Image:
    """The same for an image that is open already."""
    image.load()
    turn = _turn(image) if upright else None
    rgb = _to_rgb(image)
    rgb.info = {}
    return rgb if turn is None else rgb.transpose(turn)


def find_images(paths: Iterable[Path]) -> dict[str, Path]:
    """Images by name: a file's own name, or its path below the folder that was given.

    If two images would share a name, all are named from the deepest folder above every path given.
    """
    found: list[tuple[str, Path]] = []
    folders = []
    for path in map(Path, paths):
        if path.is_dir():
            found += [(file.relative_to(path).as_posix(), file) for file in list_images(path)]
        elif path.exists():
            found.append((path.name, path))
        else:
            raise InputError(f"{path} does not exist. Give an image, or a folder of images.")
        folders.append(_absolute(path if path.is_dir() else path.parent))

    distinct: dict[Path, tuple[str, Path]] = {}
    for name, path in found:
        distinct.setdefault(_absolute(path), (name, path))
    named = dict(distinct.values())
    if len(named) < len(distinct):
        base = os.path.commonpath(folders)
        named = {full.relative_to(base).as_posix(): path for full, (_, path) in distinct.items()}
    return dict(sorted(named.items()))


def list_images(folder: Path) -> list[Path]:
    """The images in a folder and below it, less hidden ones. Links are followed."""
    try:
        found = list(_walk(folder))
    except OSError as error:
        raise InputError(f"{error.filename} cannot be read: {error.strerror}.") from None
    if not found:
        raise InputError(f"{folder} holds no image (.jpg, .png, .webp, .tif and the like).")
    return found


def _walk(top: Path) -> Iterator[Path]:
    pending: list[tuple[Path, tuple[str, ...]]] = [(top, ())]
    while pending:
        folder, above = pending.pop()
        if (real := os.path.realpath(folder)) in above:
            continue
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
        for entry in entries:
            if entry.name.startswith(".") or entry.name in {"__MACOSX", "@eaDir"}:
                continue
            if entry.is_dir():
                pending.append((folder / entry.name, (*above, real)))
            elif entry.name[entry.name.rfind(".") :].lower() in SUFFIXES:
                yield folder / entry.name


def _absolute(path: Path) -> Path:
    """Without `..`, and with links kept: a link's own name is the one that the user knows."""
    return Path(os.path.normpath(path.absolute()))


def _turn(image: Image.Image) -> Image.Transpose | None:
    # A damaged tag leaves the pixels usable.
    with suppress(*_DAMAGE):
        return _TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    return None


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        return _to_eight_bits(image).convert("RGB")
    if image.has_transparency_data:
        layer = image.convert("RGBA")
        white = Image.new("RGB", image.size, "white")
        white.paste(layer, mask=layer)
        return white
    return image.convert("RGB")


def _to_eight_bits(image: Image.Image) -> Image.Image:
    """Scale deep grey values, which Pillow would clip. An unusual range is stretched to fit."""
    values = np.array(image, np.float32)
    finite = np.isfinite(values)
    low = float(values.min(where=finite, initial=np.inf))
    high = float(values.max(where=finite, initial=-np.inf))
    if white := _white(low, high, floats=image.mode == "F"):
        low, high = 0, white
    values -= low
    values *= 255 / ((high - low) or 1)
    np.nan_to_num(values, copy=False)
    return Image.fromarray(values.clip(0, 255, out=values).round(out=values).astype(np.uint8))


def _white(low: float, high: float, floats: bool) -> int | None:
    """The top of the usual range, from 0, that values from `low` to `high` belong to."""
    if not floats:
        # The narrowest that holds them: cameras put 10 to 14 bits in a 16-bit file.
        tops = (2**bits - 1 for bits in (8, 10, 12, 14, 16))
        return next((top for top in tops if low >= 0 and high <= top), None)
    # Resampling leaves floats a little outside their range. Depths in metres reach neither top.
    fitting = (top for top in (1, 255, 65535) if top / 4 <= high <= top * 1.1)
    return next(fitting, None) if low >= -0.1 * high else None
