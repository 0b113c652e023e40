"""What a study's `hallucination:` section publishes."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

from objlens.config.decoders import Guided
from objlens.config.errors import InputError
from objlens.config.hallucination import ALL, AlphaSweep, Chair, HallucinationGrid, Mme, Pope
from objlens.config.study import PAPER, Study
from objlens.engine.artifact import Outside
from objlens.engine.item import Drawing, Item, NotInStudyError, extended
from objlens.tasks.hallucination import paper, runs


def chair(study: Study) -> Drawing:
    grid, settings = _part(study, "chair")
    benchmark = runs.chair_benchmark(study, grid, settings)
    more = {"protocol": _protocol(settings), "sample": benchmark.prompts.path.as_posix()}
    return _table(benchmark, settings, "Hallucination in captions (CHAIR)", **more)


def pope(study: Study) -> Drawing:
    grid, settings = _part(study, "pope")
    benchmark = runs.pope_benchmark(study, grid, settings)
    return _table(benchmark, settings, "Hallucination in answers (POPE)")


def guidance(study: Study) -> Drawing:
    grid, settings = _part(study, "pope")
    benchmark, model = runs.pope_benchmark(study, grid, settings), grid.language_models[0]
    guided = {n: d for n in grid.decoders if isinstance(d := study.decoders[n], Guided)}
    if not (settings.alphas and guided and benchmark.baseline):
        raise NotInStudyError(
            f"the study '{study.name}' needs hallucination.pope.alphas, a guided decoder and a "
            "regular one for this figure."
        )
    points, scores = {}, []
    for name, decoder in guided.items():
        for alpha in sorted({*settings.alphas, decoder.alpha}):
            label = name if alpha == decoder.alpha else f"{name} (alpha {alpha})"
            points[label] = [name, alpha]
            swept = replace(decoder, alpha=alpha)
            scores.append(benchmark.score(model, label, swept, _splits(settings)[-1]))
    drawing = Drawing(
        "hallucination.figures.guidance",
        "POPE against the guidance weight, for each map",
        {"points": points, "baseline": benchmark.baseline},
        tuple(scores),
    )
    return _beside_paper(drawing, study, settings, [model], [*guided])


def mme(study: Study) -> Drawing:
    grid, settings = _part(study, "mme")
    if settings.path is None:
        raise NotInStudyError(
            "MME cannot be downloaded. Ask its authors for it, and set "
            f"studies.{study.name}.hallucination.mme.path to your copy."
        )
    return _table(runs.mme_benchmark(study, grid, settings), settings, "MME's hallucination subset")


def table6(study: Study) -> Drawing:
    grid, efficiency = _part(study, "efficiency")
    settings, model = _part(study, "chair")[1], efficiency.language_model
    benchmark = runs.chair_benchmark(study, grid, settings)
    listed = dict.fromkeys([*grid.decoders, *efficiency.decoders])
    # A control is no method, so it has no cost to compare.
    names = [name for name in listed if not getattr(study.decoders[name], "control", None)]
    if not names:
        raise NotInStudyError(f"the study '{study.name}' has only controls, which are not timed.")
    kinds = {study.decoders[name].kind for name in names}
    not_run = [name for name in paper.TABLE6_ONLY if name.lower() not in kinds]
    others = {n if n in not_run else n.lower(): value for n, value in paper.TABLE6_ONLY.items()}
    timed = [benchmark.latency(model, name, efficiency.images) for name in names]
    llava = paper.known_model(study, model) == paper.LLAVA
    arguments = {
        "baseline": benchmark.baseline,
        "protocol": _protocol(settings),
        "not_run": not_run,
        "published": paper.CHAIR_S | others if llava else None,
        "records": Outside(None, [each.scores.record for each in timed]),
        "variants": paper.variants(study, names),
    }
    off = [] if llava else [f"The paper's table is of {paper.LLAVA}."]
    if settings.max_new_tokens != Chair.max_new_tokens:
        off.append(f"The paper's table has a limit of {Chair.max_new_tokens} new tokens.")
    drawing = Drawing(
        "hallucination.tables.efficiency",
        f"The cost of each decoder, on {model}",
        arguments,
        (*(benchmark.score(model, name) for name in names), *timed),
        tuple(off),
        (*(f"{name} was not run." for name in not_run), *paper.missing_decoders(names)),
    )
    return _beside_paper(drawing, study, settings, [model], names)


def figure9(study: Study) -> Drawing:
    grid, sweep = _part(study, "alpha_sweep")
    settings, model = _part(study, "chair")[1], sweep.language_model
    benchmark, guided = runs.chair_benchmark(study, grid, settings), study.decoders[sweep.decoder]
    if not isinstance(guided, Guided):
        raise InputError(
            f"hallucination.alpha_sweep.decoder: {sweep.decoder} must be of the kind guided."
        )
    values = {
        sweep.decoder if alpha == guided.alpha else f"{sweep.decoder} (alpha {alpha})": alpha
        for alpha in sorted(sweep.values)
    }
    scores = [benchmark.score(model, name, replace(guided, alpha=a)) for name, a in values.items()]
    scores += [benchmark.score(model, benchmark.baseline)] if benchmark.baseline else []
    off = []
    if sweep.decoder != "guided":
        off.append("The paper sweeps the decoder named guided.")
    if tuple(values.values()) != AlphaSweep.values:
        off.append(f"The paper sweeps alpha over {', '.join(map(str, AlphaSweep.values))}.")
    drawing = Drawing(
        "hallucination.figures.alpha",
        "CHAIR against the guidance weight",
        {"values": values, "protocol": _protocol(settings)},
        tuple(scores),
        tuple(off),
    )
    return _beside_paper(drawing, study, settings, [model], [sweep.decoder])


def figure16(study: Study) -> Drawing:
    grid, settings = _part(study, "chair")
    benchmark, model = runs.chair_benchmark(study, grid, settings), grid.language_models[0]
    guided = [name for name in grid.decoders if isinstance(study.decoders[name], Guided)]
    names = list(dict.fromkeys(filter(None, [benchmark.baseline, *(guided or grid.decoders)])))
    random = study.language_models[model].weights == "random"
    arguments = {
        **benchmark.scoring,
        "prompts": benchmark.prompts,
        "root": benchmark.root,
        "replies": {name: benchmark.replies(model, study.decoders[name]) for name in names},
        "subject": f"{model} (random weights)" if random else model,
        "protocol": _protocol(settings),
    }
    drawing = Drawing(
        "hallucination.captions.side_by_side", "Captions, with false objects marked", arguments
    )
    return _beside_paper(drawing, study, settings, [model], names)


ITEMS = [
    Item("object_dino/chair", "table", chair),
    Item("object_dino/pope", "table", pope),
    Item("object_dino/mme", "table", mme),
    Item("object_dino/table6", "table", table6),
    Item("object_dino/figure9", "figure", figure9),
    Item("object_dino/guidance", "figure", guidance),
    Item("object_dino/figure16", "figure", figure16),
]


def _part(study: Study, key: str) -> tuple[HallucinationGrid, Any]:
    grid = study.hallucination
    if grid is None:
        raise NotInStudyError(f"the study '{study.name}' has no hallucination section. Add one.")
    if getattr(grid, key) is None:
        raise NotInStudyError(f"the study '{study.name}' has no hallucination.{key}. Add it.")
    return grid, getattr(grid, key)


def _splits(settings: Pope) -> list[str]:
    splits: list[str] = [*dict.fromkeys(settings.splits)]
    return [*splits, ALL] if settings.auc and len(splits) > 1 else splits


def _protocol(settings: Chair) -> str:
    fixed = f", with these flaws mended: {', '.join(settings.fix)}" if settings.fix else ""
    return (
        f"Captions have at most {settings.max_new_tokens} new tokens, and an unfinished last "
        f"sentence is {'dropped' if settings.trim else 'kept'}. Objects are found as by CHAIR's "
        f"reference scorer{fixed}."
    )


def _table(
    benchmark: runs.Benchmark, settings: Chair | Pope | Mme, title: str, **more: Any
) -> Drawing:
    """A table of every model and decoder."""
    study, grid = benchmark.study, benchmark.grid
    models, names = grid.language_models, grid.decoders
    splits = _splits(settings) if isinstance(settings, Pope) else [""]
    rows = dict.fromkeys(product(splits, models, names))
    drawing = Drawing(
        f"hallucination.tables.{benchmark.task}",
        title,
        {"baseline": benchmark.baseline, **more, "variants": paper.variants(study, names)},
        tuple(benchmark.score(model, name, split=split) for split, model, name in rows),
        departures=(*paper.missing_models(study, models), *paper.missing_decoders(names)),
    )
    return _beside_paper(drawing, study, settings, models, names)


def _beside_paper(
    drawing: Drawing,
    study: Study,
    settings: Chair | Pope | Mme,
    models: Iterable[str],
    names: Sequence[str],
) -> Drawing:
    """The drawing, with the departures that all items share, and whose reading leads in it."""
    off = [
        *paper.changed_models(study, models),
        *paper.changed_benchmark(study, settings),
        *paper.changed_decoders(study, names),
    ]
    departures = [
        *paper.benchmark_departures(study, settings),
        *paper.decoding_departures(study, {name: study.decoders[name] for name in names}),
    ]
    if getattr(settings, "auc", False) and any(study.decoders[n].kind == "vcd" for n in names):
        departures.append("An image's questions share VCD's noise, so that it is encoded once.")
    return extended(drawing, off, departures, reference=study.name == PAPER)
