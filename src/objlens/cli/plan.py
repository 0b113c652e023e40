"""`objlens plan`."""

from pathlib import Path
from typing import Annotated

import typer


def plan(
    targets: Annotated[
        list[str] | None,
        typer.Argument(metavar="TARGET", help="By default, those in params.yaml."),
    ] = None,
    trial: Annotated[
        bool, typer.Option(help="After the estimate, time each model on this machine.")
    ] = True,
    gpu: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="a100, a100-80, h100 or l4; finished jobs are ignored."),
    ] = None,
) -> None:
    """Estimate the GPU-hours, disk and downloads still needed.

    The estimate counts each model's arithmetic for an A100, and follows the pace of any jobs that
    have finished on a GPU. It takes seconds. The trial takes minutes, and builds each model with
    random weights. Run that where the jobs will run: `srun --gpus 1 objlens plan TARGET`.

    Example: objlens plan results/demo/report.html --no-trial
    """
    from objlens.engine import gpu_rates
    from objlens.engine.costs import Basis
    from objlens.engine.forecast import Forecast, models
    from objlens.engine.job import gpus
    from objlens.engine.targets import Plan
    from objlens.store import place

    basis, planned = Basis(gpu_rates.named(gpu or "a100"), builds=True), Plan()
    gpus.choose(planned.settings.device)
    asked = [Path(each).as_posix() for each in targets or planned.settings.targets]
    if not (jobs := planned.to_make(asked)):
        print("Nothing is left to compute.")
        return
    model = models(*map(planned.target, asked))
    counted = Forecast(jobs, basis, measured=not gpu)
    print(counted.table("step", lambda job: job.step), counted.table("model", model), sep="\n\n")
    print("\nDownloads:", *dict.fromkeys(counted.downloads()) or ["none"], sep="\n  ")
    print(
        f"\nThis is an ESTIMATE, from counted arithmetic and the rate of one {basis.gpu.name}. "
        "It may be several times off.",
        *counted.notes(),
        counted.room(place.folder(planned.settings.store)),
        sep="\n",
        flush=True,
    )
    if trial:
        from objlens.tasks.shared.trials import hardware

        print(f"\nTimed on {hardware()}. That takes minutes; --no-trial skips it.\n", flush=True)
        timed = Forecast(jobs, basis._replace(timed=True))
        print(timed.table("model", model), "", *timed.notes(), sep="\n")
