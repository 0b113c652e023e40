"""A dry run of 3,000 jobs, against a bare Snakefile with the same graph of trivial jobs."""

import json
import re
import shutil
import tempfile
from importlib import import_module
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from objlens.benchmarks.measure import FULL, Scale, case
from objlens.benchmarks.processes import python
from objlens.config.shipped import shipped

JOBS = 3000
TARGET = "results/large/measurements.csv"
# Per seed, 5 data sets x 15 models x 4 depths give 300 heads, each with its score.
STUDY = """
vqa:
  datasets: [clevr6, clevrtex, multi_dsprites_40k, multi_dsprites_80k, multi_dsprites]
  models:
    [DINOv2, MAE, CLIP, VQ-AE, KL-AE, ResNet50, CNN, MultiCNN,
     SA, ResNet SA, MONet, SPACE, STEVE, DINOSAURv2, VAE]
  baselines: []
  text_model: t5-base
  depths: [2, 5, 15, 20]
  seeds: [0, 1, 2, 3, 4]
"""
BARE = """
import json

with open("inputs.json") as file:
    INPUTS = json.load(file)
"""
BARE_RULE = """
rule {rule}:
    input: lambda wildcards: INPUTS["out/{rule}/" + wildcards.number]
    output: "out/{rule}/{{number}}"
    shell: "touch {{output}}"
"""


def run(scale: Scale = FULL) -> list[dict[str, Any]]:
    """Times are of the CPU. Ours starts with nothing remembered."""
    import_module("snakemake")  # so that its absence is not taken for a failed run
    with tempfile.TemporaryDirectory() as folder:
        ours, bare = Path(folder, "ours"), Path(folder, "bare")
        _write_study(ours, scale)
        ours_s, jobs = _dry_run(ours, TARGET)
        baseline_s, trivial = _dry_run(bare, _write_bare(bare, jobs))
    edges = [sum(len(inputs) for _, inputs, _ in each) for each in (jobs, trivial)]
    if not len(trivial) == len(jobs) >= scale.pick(JOBS, 1) or edges[0] != edges[1]:
        raise RuntimeError(f"{len(jobs)} and {len(trivial)} jobs, with {edges} inputs")
    return [case(f"dry run of {len(jobs):,} jobs", ours_s, baseline_s)]


def _write_study(folder: Path, scale: Scale) -> None:
    for name in ("workflow", "profiles"):
        shutil.copytree(shipped(name), folder / name)
    shutil.copy(shipped("Snakefile"), folder)
    params = YAML().load(shipped("params.yaml"))
    params["studies"]["large"] = YAML().load(STUDY)
    if scale.toy:
        params["studies"]["large"]["vqa"] |= {"datasets": ["clevr6"], "depths": [2], "seeds": [0]}
    YAML().dump(params, folder / "params.yaml")


def _write_bare(folder: Path, jobs: list[tuple[str, list[str], str]]) -> str:
    """A rule for each of ours, and a file for each job. Returns the last file."""
    names = {output: f"out/{rule}/{number}" for number, (rule, _, output) in enumerate(jobs)}
    graph = {names[output]: [names[each] for each in inputs] for _, inputs, output in jobs}
    rules = (BARE_RULE.format(rule=rule) for rule in dict.fromkeys(rule for rule, _, _ in jobs))
    folder.mkdir()
    (folder / "inputs.json").write_text(json.dumps(graph))
    (folder / "Snakefile").write_text(BARE + "".join(rules))
    shutil.copytree(shipped("profiles"), folder / "profiles")
    return names[TARGET]


def _dry_run(folder: Path, target: str) -> tuple[float, list[tuple[str, list[str], str]]]:
    """The seconds, and each job's rule, inputs from other jobs, and output."""
    seconds, done = python(folder, "-m", "snakemake", "--dry-run", target)
    job = r"^(?:local)?rule (\w+):\n(?:    input: (.*)\n)?    output: (.*)$"
    jobs = re.findall(job, done.stdout + done.stderr, re.MULTILINE)
    outputs = {output for *_, output in jobs}
    return seconds.cpu, [
        (rule, [each for each in inputs.split(", ") if each in outputs], output)
        for rule, inputs, output in jobs
    ]
