"""`objlens docs`: the manual, which is installed with the package."""

from typing import Annotated

import typer

from objlens.config.errors import InputError, nearest
from objlens.config.shipped import shipped


def docs(
    page: Annotated[
        str | None, typer.Argument(metavar="[PAGE]", help="Such as tutorial or docs/vqa.md.")
    ] = None,
) -> None:
    """Print a page of the manual, or list the pages.

    Example: objlens docs tutorial
    """
    folder = shipped("docs")
    files = [shipped("README.md"), shipped("CHANGELOG.md"), *sorted(folder.glob("*.md"))]
    pages = {file.stem.lower(): file.read_text(encoding="utf-8") for file in files}
    if page is None:
        for name, text in pages.items():
            print(f"{name:<18}{text.splitlines()[0].removeprefix('# ')}")
        print(f"\nRead one with `objlens docs NAME`. The pages and their pictures are in\n{folder}")
        return
    name = page.lower().partition("#")[0].removeprefix("docs/").removesuffix(".md")
    if name not in pages:
        raise InputError(f"The manual has no page '{page}'. {nearest(name, pages)}")
    print(pages[name], end="")
