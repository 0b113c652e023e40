"""A remedy names what users can do where they are: a study's key, a flag or an argument.

Readers word a remedy as for a study. A command or function rewords the errors that pass through it.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from objlens.config.errors import InputError

IMAGES = "give the images' folder as `images`"
SKIP = "set `skip_unreadable: true` on the data set"
UPRIGHT = {True: "set `upright: true`", False: "set `upright: false`"}
NO_CLASSES = "remove `classes`"

_MOVE_CLASSES = "move that folder away, to score without classes"
# For `objlens compare`, for `evaluate` and `compare` in Python, and for `objlens score`.
_REWORDED = {
    IMAGES: (
        "give the images' folder with --images",
        "give the images' folder as image_folder=",
        "put the images in a folder named images, beside the labels' folder",
    ),
    SKIP: ("pass --skip-unreadable", "pass skip_unreadable=True", "remove their labels"),
    UPRIGHT[True]: ("pass --upright", "pass upright=True", "pass --upright"),
    UPRIGHT[False]: ("pass --no-upright", "pass upright=False", "pass --no-upright"),
    NO_CLASSES: (_MOVE_CLASSES,) * 3,
}


@contextmanager
def _reworded(column: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        text = str(error)
        for remedy, wordings in _REWORDED.items():
            for said in (remedy, wordings[1]):  # a command may call a function
                text = text.replace(said, wordings[column])
        error.args = (text,)
        raise


as_flags, as_arguments, as_changes_to_files = (partial(_reworded, each) for each in range(3))
