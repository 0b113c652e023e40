"""What a reader must know before setting a study's scores beside the papers', in a few sentences.

Each table and figure has the whole list of its own departures.
"""

from collections.abc import Iterator

from objlens.config.questions import OWN
from objlens.config.scenes import Sprites
from objlens.config.scoring import ProbeTraining
from objlens.config.study import Study
from objlens.config.vqa import COUNTED_BASELINES
from objlens.report.wording import listed
from objlens.tasks.discovery.items import corloc
from objlens.tasks.hallucination import paper as hallucination
from objlens.tasks.probes import runs as probes
from objlens.tasks.segmentation import runs as segmentation
from objlens.tasks.shared import datasets, discovery_protocol, head_protocol, model_protocol
from objlens.tasks.shared.heads import grid
from objlens.tasks.shared.questions import departures, off_protocol
from objlens.tasks.shared.scope import values
from objlens.tasks.shared.setting_words import changed_settings
from objlens.tasks.shared.weights import called
from objlens.tasks.vqa import runs as vqa

QUOTED = 2  # a model's departures. Of more, only the models are named


def brief(study: Study) -> list[str]:
    if not datasets.follows_a_paper(study):
        return []
    cells = [
        c for name in (study.vqa.datasets if study.vqa else ()) for c in vqa.cells(study, name)
    ]
    runs = [*(probes.runs_of(study) if study.probes else ())]
    runs += segmentation.runs_of(study) if study.segmentation else ()
    pairs = [*dict.fromkeys(each[:2] for each in (*cells, *runs))]
    found = study.discovery.datasets if study.discovery else ()
    return [
        *_data(study, [*dict.fromkeys([*found, *(dataset for dataset, _ in pairs)])]),
        *_models(study, [pair for pair in pairs if pair[1] in study.models]),
        *_heads(study, [cell for cell in cells if cell.model not in COUNTED_BASELINES]),
        *_others(study),
    ]


def _data(study: Study, names: list[str]) -> Iterator[str]:
    other = [name for name in names if datasets.off_protocol(study, name)]
    drawn = [name for name in other if isinstance(datasets.source(study, name)[1], Sprites)]
    if drawn:
        yield (
            f"The scenes of {listed(drawn)} are generated, so no score on them can be set beside "
            "a published one."
        )
    if rest := [name for name in other if name not in drawn]:
        yield f"The images of {listed(rest)} are not the very ones that the papers use."


def _models(study: Study, pairs: list[tuple[str, str]]) -> Iterator[str]:
    lines = model_protocol.changed(study, pairs)
    if len(lines) > QUOTED:
        models = dict.fromkeys(m for d, m in pairs if model_protocol.changed(study, [(d, m)]))
        yield f"The weights, size or training of {listed(models)} are not the VQA paper's."
    elif lines:
        where = [name for name in ("vqa", "probes", "segmentation") if getattr(study, name)]
        said = "; ".join(line.removesuffix(".") for line in lines)
        yield f"In {listed(where).replace('vqa', 'VQA')}, unlike in the VQA paper, {said}."


def _heads(study: Study, cells: list[vqa.Cell]) -> Iterator[str]:
    ours = {cell: grid(study).training(*cell) for cell in cells}
    papers = {cell: head_protocol.paper_training(study, cell.dataset, cell.depth) for cell in cells}
    keys = {key for cell in cells for key, *_ in changed_settings(ours[cell], papers[cell])}
    if "steps" in keys:
        steps, wanted = (
            values({c: f"{of[c].steps:,} steps" for c in cells}) for of in (ours, papers)
        )
        yield f"The VQA head trains for {steps}. The paper's trains for {wanted}."
    if count := len(keys - {"steps"}):
        other = "other " * ("steps" in keys)
        yield f"The head departs from the paper's in {count} {other}setting{'s' * (count > 1)}."
    names = dict.fromkeys(cell.dataset for cell in cells)
    if study.questions.templates == OWN and any(departures(study, name) for name in names):
        yield "Its questions come from objlens's own templates, not from the paper's."
    elif any(off_protocol(study, name) for name in names):
        yield "Its questions are chosen otherwise than the paper's."


def _others(study: Study) -> Iterator[str]:
    if study.probes and study.probes.steps != (steps := ProbeTraining().steps):
        yield f"Probes train for {study.probes.steps:,} steps, and the VQA paper's for {steps:,}."
    if study.discovery:
        used = dict.fromkeys(each.labels.get("backbone") for each in corloc(study).measurements)
        known = {each: discovery_protocol.known_backbone(study, each) for each in used if each}
        if other := [called(study, each) for each in known if not known[each]]:
            yield f"For CorLoc, the weights of {listed(other)} are not the Object-DINO paper's."
    if study.hallucination:
        lines = hallucination.changed_models(study, study.hallucination.language_models)
        yield from (line.replace("the paper", "the Object-DINO paper") for line in lines)
    if study.scorecard:
        yield f"Neither paper has the training-free scores on {listed(study.scorecard.datasets)}."
