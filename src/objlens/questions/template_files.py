"""The files of CLEVR's generator that are read. Planning needs their names, and no more."""

from pathlib import Path

from objlens.config.errors import InputError

FOLDER, SYNONYMS = "CLEVR_1.0_templates", "synonyms.json"


def template_files(folder: Path) -> list[Path]:
    """The synonyms, and then the files of templates."""
    found = sorted((folder / FOLDER).glob("[!.]*.json"))
    if not found or not (folder / SYNONYMS).is_file():
        raise InputError(
            f"{folder} does not hold {FOLDER}/ and {SYNONYMS}. "
            "Name the folder question_generation of facebookresearch/clevr-dataset-gen."
        )
    return [folder / SYNONYMS, *found]
