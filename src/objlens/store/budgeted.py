"""The path of an artifact that may hold a recipe in place of its array: see `store.recipe`."""

from pathlib import PosixPath
from typing import Any

# The argument that such an artifact's step takes.
BUDGET = "cache_gb"


class Budgeted(PosixPath):
    """A path with its step's current arguments. Those stored in a recipe may name moved files.

    Attributes:
        arguments: The step's arguments as they are planned now, without the budget.
    """

    arguments: dict[str, Any]
