"""A study on one self-contained page."""

import base64
import csv
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2


def render_page(study: str, items: Mapping[str, Path]) -> str:
    """`items` maps each target, such as `results/table13.csv`, to its stored folder."""
    template = Path(__file__).with_suffix(".html").read_text(encoding="utf-8")
    sections = [_section(target, folder) for target, folder in items.items()]
    return jinja2.Template(template, autoescape=True).render(study=study, sections=sections)


def _section(target: str, folder: Path) -> dict[str, Any]:
    section = {**json.loads((folder / "item.json").read_bytes()), "target": target}
    if (folder / "item.png").exists():
        return {**section, "png": base64.b64encode((folder / "item.png").read_bytes()).decode()}
    with (folder / "item.csv").open(encoding="utf-8", newline="") as file:
        header, *rows = ([cell.removeprefix("'") for cell in row] for row in csv.reader(file))
    return {**section, "header": header, "rows": rows}
