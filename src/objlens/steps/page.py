"""Put a study's tables and figures on one page."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from objlens.report.page import render_page


def run(out: Path, *, study: str, targets: Sequence[str], drawings: Sequence[Path]) -> None:
    out.mkdir()
    items: Mapping[str, Path] = dict(zip(targets, drawings, strict=True))
    (out / "item.html").write_text(render_page(study, items), encoding="utf-8")
