"""`objlens init`: a study folder, from the installed package."""

import shutil
import subprocess
from pathlib import Path
from typing import Annotated

import typer

from objlens.config.errors import InputError
from objlens.config.shipped import shipped

# The user's to edit. The rules are not copied, so that they are upgraded with the package.
COPIED = (
    *("params.yaml", "dvc.yaml", "profiles/default/config.yaml", "profiles/slurm/config.yaml"),
    *(".gitignore", ".dvcignore", ".dvc/config", ".dvc/.gitignore", "data/README.md"),
)
OWN_RULES = 'include: "workflow/objlens.smk"'
INSTALLED_RULES = (
    'from objlens.config.shipped import shipped\n\n\ninclude: shipped("workflow/objlens.smk")'
)


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Made if it does not exist.")],
) -> None:
    """Make a study folder, where `snakemake` and `dvc repro` work. No file is overwritten.

    Example: objlens init my-study
    """
    contents = {name: shipped(name).read_text(encoding="utf-8") for name in (*COPIED, "Snakefile")}
    contents["Snakefile"] = contents["Snakefile"].replace(OWN_RULES, INSTALLED_RULES)
    if taken := [name for name in (*contents, "slurm") if (folder / name).exists()]:
        raise InputError(f"{folder} already has {', '.join(taken)}. Name a new folder.")
    if not shutil.which("git"):
        raise InputError("git is not on the path, and DVC needs it. Install git.")
    try:
        for name, text in contents.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text, encoding="utf-8")
        (folder / "slurm").symlink_to("profiles/slurm")
    except OSError as error:
        raise InputError(f"Cannot write in {folder}: {error.strerror}. Name another.") from None
    if subprocess.run(["git", "rev-parse"], cwd=folder, capture_output=True).returncode:
        subprocess.run(["git", "init", "--quiet"], cwd=folder, check=True)
    print(f"Made {folder}. Its settings are in params.yaml; `snakemake` there runs the demo.")
    print("To read a page of the manual, such as docs/settings.md, run: objlens docs settings")
