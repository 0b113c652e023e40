"""`objlens look`, and `Comparison.look`: one page of what some models see in some images."""

import html
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from objlens.config.errors import InputError, warn
from objlens.config.progress import progress
from objlens.config.scores import Quick
from objlens.datasets.masks.annotated import Annotated
from objlens.report.page.document import TEMPLATES
from objlens.report.page.panels import panels
from objlens.scores.models import Model
from objlens.scores.views import Views, sights, views
from objlens.store.atomic import write_text
from objlens.tasks.scorecard.looked_at import page_path, refuse_too_many
from objlens.tasks.scorecard.steps.quick_scores import loaded

# Gives a model. It takes `layers`, by name.
Loader = Callable[..., Model]


@dataclass(frozen=True, repr=False)
class Look:
    """A page that loads nothing else. A notebook shows it in a frame."""

    page: str

    def save(self, file: str | os.PathLike[str]) -> Path:
        """It replaces no file but an earlier such page."""
        write_text(path := page_path(file), self.page)
        return path

    def _repr_html_(self) -> str:
        return (
            f'<iframe srcdoc="{html.escape(self.page)}" title="What the models see" '
            'sandbox="allow-scripts" style="width: 100%; height: 44rem; border: 0"></iframe>'
        )


def look(
    models: Mapping[str, Loader],
    data: Annotated,
    settings: Quick,
    layers: Iterable[int] | str | None = None,
    size: int | None = None,
    cuts: Sequence[Mapping[str, int] | None] = (),
) -> Look:
    """Every image of `data`. One model is in memory at a time.

    Args:
        layers: By default a few at even steps.
        cuts: Each model's, as `views` takes them.
    """
    if not data.names:
        raise InputError("No image was given.")
    layers = layers if layers is None or isinstance(layers, str) else [*layers]
    check = partial(refuse_too_many, len(data.names), len(models), size)
    check(layers)

    def see(name: str, load: Loader, **given: Any) -> Views:
        if layers is not None:
            return views(load(layers=layers), data, settings, check=check, **given)
        try:
            return views(load(layers="all"), data, settings, **given)
        except InputError as error:  # its output may be a map, though its layers are not
            found = views(load(layers=()), data, settings, **given)
            warn(f"only the output of {name} is shown. {error}")
            return found

    with TemporaryDirectory(prefix="objlens-") as folder:
        data = replace(data, cache=Path(folder))
        each = enumerate(progress("Looking", [*models.items()], leave=False))
        found = [see(*model, cuts=cuts[at] if cuts else None) for at, model in each]
        shown = panels([*models], sights(data, settings, found))
    page = TEMPLATES.get_template("look.html").render(shown=shown, scored=any(cuts))
    return Look(page.encode(errors="replace").decode())  # a file's name may not be UTF-8


def loader(arguments: Mapping[str, Any], data: Annotated) -> Loader:
    """For one of `model_arguments`. Only a backbone has layers."""
    return lambda layers: loaded(
        [*data.names], None, None, **arguments, **{"layers": layers} if "size" in arguments else {}
    )
