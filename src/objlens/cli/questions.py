"""`objlens questions`: generate and check questions about scenes, and build POPE's."""

import json
from pathlib import Path
from typing import Annotated

import typer

from objlens import __version__
from objlens.config.errors import InputError, say
from objlens.config.hallucination import POPE_IMAGES, POPE_PER_IMAGE
from objlens.config.questions import CLEVR, OWN, Balance, QuestionSettings

app = typer.Typer(
    help="Generate or check questions about scenes, or build POPE's.\n\n\b\n"
    "Example:\n  objlens questions generate --scenes CLEVR_val_scenes.json --out questions.json",
    no_args_is_help=True,
)

ScenesOption = Annotated[Path, typer.Option(help="Scenes, in CLEVR's JSON format.")]
SHOWN = 10  # disagreements


@app.command()
def generate(
    scenes: ScenesOption,
    out: Annotated[Path, typer.Option(help="The questions file to write.")],
    per_image: Annotated[int, typer.Option(min=1, max=1000, help="At most this many.")] = 50,
    seed: Annotated[int, typer.Option(min=0, help="Another seed gives other questions.")] = 0,
    workers: Annotated[int, typer.Option(min=1, max=256, help="Processes; same result.")] = 1,
    templates: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="Use CLEVR's templates, sampling and balance. DIR is the folder "
            "question_generation of its generator.",
        ),
    ] = None,
    balance: Annotated[
        Balance | None,
        typer.Option(
            help="For objlens's own templates. words, the default: a question's words do not hint "
            "at yes or no. templates: only each template's answers are even."
        ),
    ] = None,
) -> None:
    """Write questions with programs and answers, in the released CLEVR format.

    \b
    Example:
      objlens questions generate --scenes CLEVR_val_scenes.json --out questions.json
    """
    from objlens.datasets.synthetic.clevr_json import SceneFile, write_questions
    from objlens.questions.clevr import records
    from objlens.questions.clevr_templates import read

    if out.is_dir() or (out.exists() and (not out.is_file() or out.samefile(scenes))):
        raise InputError(f"--out {out} is the scenes file, or no plain file. Name another.")
    if templates and balance:
        raise InputError("CLEVR's templates have their own balance. Leave out --balance.")
    clevr = read(templates) if templates else None
    file = SceneFile(scenes)
    if not file.vocabulary.relations:
        say(f"{scenes} has no relationships, so no question is spatial.")
    settings = QuestionSettings(
        per_image=per_image, seed=seed, balance=balance, templates=CLEVR if clevr else OWN
    )
    info = {"generator": f"objlens {__version__}", "per_image": per_image, "seed": seed}
    info |= {"templates": CLEVR} if clevr else {"balance": settings.balance}
    count = write_questions(out, info, records(file, settings, workers, clevr))
    print(json.dumps({"scenes": len(file), "questions": count}))


@app.command()
def pope(
    data: Annotated[Path, typer.Option(help="A COCO instances file. No image is read.")],
    out: Annotated[Path, typer.Option(help="The folder to write the three splits to.")],
    seed: Annotated[int, typer.Option(min=0, help="Another seed gives other questions.")] = 0,
    images: Annotated[int, typer.Option(min=1, help="At most this many.")] = POPE_IMAGES,
    per_image: Annotated[
        int, typer.Option(min=1, help="Questions whose answer is yes, and as many others.")
    ] = POPE_PER_IMAGE,
) -> None:
    """Write random.jsonl, popular.jsonl and adversarial.jsonl, by POPE's rule and in its format.

    \b
    Example:
      objlens questions pope --data my_instances.json --out my-pope
    """
    from objlens.datasets.hallucination.classes import nothing_to_ask, read_classes
    from objlens.datasets.hallucination.pope import SPLITS
    from objlens.questions.pope import askable, build
    from objlens.store.atomic import write_text

    files = {split: out / f"{split}.jsonl" for split in SPLITS}
    if out.exists() and not out.is_dir():
        raise InputError(f"--out {out} is a file. Name a folder.")
    classes = read_classes(data)
    for file in files.values():
        if file.exists() and (not file.is_file() or file.samefile(data)):
            raise InputError(f"{file} is the data, or no plain file. Name another --out.")
    if not (among := askable(classes, per_image)):
        raise nothing_to_ask(data, per_image, "--per-image")
    if len(among) < len(classes):
        say(
            f"{len(classes) - len(among):,} of {len(classes):,} images are left out, since each "
            f"must hold {per_image} of the classes and lack {per_image} (--per-image)."
        )
    for split, file in files.items():
        rows = build(classes, among, split, seed, images, per_image)
        write_text(file, "".join(f"{json.dumps(row)}\n" for row in rows))
    print(json.dumps({"images": min(len(among), images), "questions": len(rows)}))


@app.command()
def check(
    scenes: ScenesOption,
    questions: Annotated[Path, typer.Option(help="Questions with programs and answers.")],
) -> None:
    """Run each program on its scene, and count the recorded answers that agree.

    The exit status is 1 if any does not.

    \b
    Example:
      objlens questions check --scenes CLEVR_val_scenes.json --questions questions.json
    """
    from objlens.datasets.synthetic.clevr_json import SceneFile, read_questions
    from objlens.questions import clevr

    total = wrong = 0
    for recorded, found in clevr.check(
        SceneFile(scenes), read_questions(questions), str(questions)
    ):
        if recorded != found and (wrong := wrong + 1) <= SHOWN:
            result = f"gives {found!r}" if found else "refers to no object, or to several"
            message = f"questions[{total}] records {recorded!r}, but its program {result}."
            say(message)
        total += 1
    print(json.dumps({"questions": total, "agree": total - wrong}))
    if wrong:
        raise typer.Exit(1)
