"""The commands and Python examples of the manual and the help, in a folder from `objlens init`.

An `objlens` command runs in this process. A `snakemake` command is parsed, and its targets are
planned. Any other command fails here until it is listed below.
"""

import re
import shutil
import subprocess
from contextlib import chdir
from functools import cache
from pathlib import Path

import h5py
import huggingface_hub
import numpy as np
import pytest
import torch
import torchvision
from docs.manual import REPOSITORY, blocks, commands, programs, spans, words
from typer.testing import CliRunner

from docs import stand_ins
from objlens.cli.main import app
from objlens.engine.artifact import lineage
from objlens.engine.job.__main__ import make
from objlens.engine.published import SUFFIXES
from objlens.engine.targets import Plan

pytestmark = pytest.mark.workflow

DVC = "store/test_dvc.py::test_results_travel_to_a_clone_and_back_in_time"
WHEEL = (
    "install/test_wheel.py::test_an_installed_objlens_makes_a_folder_whose_workflow_writes_a_report"
)
# The test that runs a command, with its own names, paths and values.
RUN_BY = {
    "objlens adopt --except objlens.vqa.fit": "store/test_care.py::"
    "test_a_harmful_module_is_excepted",
    "objlens prune --delete": "store/test_care.py::test_prune_says_the_cost_and_asks_first",
    "pip install dist/objlens-*.whl": WHEEL,
    "PYTHONPATH=src python -m objlens.benchmarks.gpu": "benchmarks/test_gpu.py::"
    "test_it_runs_to_its_end_with_only_four_libraries",
    "objlens doctor": "cluster/test_doctor.py::"
    "test_the_doctor_names_the_same_cause_unless_the_cpu_is_chosen",
    "objlens doctor --profile slurm": "cluster/test_slurm.py::"
    "test_the_doctor_runs_a_job_on_a_node_and_reports_its_missing_gpu",
    "dvc repro": DVC,
    "dvc remote add --default lab /shared/objlens-remote": DVC,
    "dvc push": DVC,
    "dvc pull": DVC,
    "dvc checkout": DVC,
    "dvc exp run -S studies.demo.vqa.learning_rate=0.001": DVC,
    "dvc params diff": DVC,
    "dvc metrics diff": DVC,
    "git add -A": DVC,
    'git commit -m "Results"': DVC,
    "git clone URL": DVC,
    "git checkout OLD": DVC,
    "SNAKEMAKE_PROFILE=slurm dvc repro": "cluster/test_slurm.py::"
    "test_dvc_repro_submits_through_the_profile_and_records_plain_snakemake",
}
# Why no test runs a command.
NOT_RUN = {
    "make test": "It runs these tests.",
    "sudo .venv/bin/pytest tests/cluster": "`make test` includes it.",
    "sudo apt-get update": "`.ci/run` does, before the tests.",
    "sudo tests/cluster/install-slurm": "`.ci/run` does, before the tests.",
    "make demo": "It takes minutes. Its targets are planned here.",
    "objlens benchmark discovery": "It takes minutes, and its result is a timing.",
    "objlens benchmark questions --json": "The same.",
    "objlens benchmark compare --data val/instances.json": "The same.",
    "objlens benchmark commands --data photos --images 1000 --only discover": "The same.",
    "srun --gpus 1 objlens plan results/table13.csv": "It needs a GPU.",
    "pip install git+URL": "It fetches gigabytes of libraries. It builds the wheel that is tested.",
    "pip wheel --no-deps -w dist .": "It fetches hatchling, which the wheel's test calls itself.",
    "conda env create --file envs/conda.yaml": "It needs conda, and fetches gigabytes.",
    "source .venv/bin/activate": "It is the shell's.",
    "cd my-study": "It is the shell's.",
    "cd STUDY": "It is the shell's.",
    "git add data/my-photos.dvc": "It involves no file or code of objlens.",
    "dvc add data/my-photos": "The same.",
    "mv .dvc/cache /scratch/$USER/dvc-cache": "The same.",
    "dvc cache dir --local /scratch/$USER/dvc-cache": "The same.",
}
LISTED = RUN_BY | NOT_RUN
# The others are files of the package, and `test_new_task.py` runs them.
EXAMPLES = [(page, code) for page, code in blocks("python") if not code.startswith("# src/")]


def of(program):
    return [each for each in commands() if each not in LISTED and words(each)[0] == program]


def objlens(*arguments):
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """The current folder. The hub is replaced, so nothing is fetched."""
    folder = tmp_path_factory.mktemp("study")

    @cache
    def model(repository):
        saved = tmp_path_factory.mktemp("model")
        stand_ins.save_model(repository, saved)
        return str(saved)

    objlens("init", str(folder))
    with chdir(folder), pytest.MonkeyPatch.context() as patch:
        patch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_, **__: None)
        patch.setattr(huggingface_hub, "snapshot_download", lambda name, **_: model(name))
        stand_ins.fill_study()
        table = dict(blocks("csv"))["README.md"]
        more = "".join(f"{number}.jpg,Is it day?,yes\n" for number in range(4))
        Path("photos/questions.csv").write_text(table + more)
        yield folder


@pytest.fixture(scope="module")
def plan(study):
    return Plan()


def test_every_command_is_run_here_or_is_listed_and_the_lists_are_current():
    assert set(commands()) - {*of("objlens"), *of("snakemake")} == set(LISTED)
    for file, name in (test.split("::") for test in RUN_BY.values()):
        assert f"def {name}(" in (REPOSITORY / "tests" / file).read_text()


@pytest.fixture
def restored(study):
    """`compare` saves a comparison, and `discover` the boxes that `score` reads."""
    files = map(Path, ("params.yaml", "found/boxes.json", "found/ranked.json"))
    before = {file: file.read_text() for file in files}
    yield
    for file, text in before.items():
        file.write_text(text)
    shutil.rmtree("comparisons", ignore_errors=True)


@pytest.mark.parametrize("command", of("objlens"))
def test_objlens_runs(command, restored):
    name, *arguments = words(command)[1:]
    if "results/" not in command:  # it names no study, and planning them all takes seconds
        Path("params.yaml").write_text(stand_ins.settings(studies=("demo",)))
    if arguments[:1] == ["check"]:
        objlens(name, "generate", *arguments[1:3], "--out", arguments[-1])
    if name == "compare":  # tests/own/test_compare.py runs such a study's jobs
        _, target = objlens(name, *arguments, "--scale", "0.01", "--no-run").stdout.split()
        step = "head" if "--questions" in arguments else "quick_scores"
        assert step in {job.step for job in Plan().to_make([target])}
    else:
        assert objlens(name, *arguments).output


def plan_snakemake(command, plan):
    from snakemake.cli import get_argument_parser

    arguments = words(command)[1:]
    if "{" in command:
        expanded = subprocess.check_output(["bash", "-c", f"echo {' '.join(arguments)}"], text=True)
        arguments = expanded.split()
    parsed = get_argument_parser().parse_args(arguments)
    if "--profile" in arguments:
        assert Path(arguments[arguments.index("--profile") + 1], "config.yaml").is_file()
    assert all(plan.target(each).inputs for each in parsed.targets or plan.settings.targets)


@pytest.mark.parametrize("command", of("snakemake"))
def test_snakemake_parses_and_its_targets_plan(command, plan):
    plan_snakemake(command, plan)


def test_the_targets_of_the_papers_items_plan(plan):
    page = plan.target("results/report.html").arguments["targets"]
    names = {span for span in spans("docs/reproducing.md") if re.fullmatch(r"\w+\.(csv|pdf)", span)}
    assert names - {Path(target).name for target in page} == {"mme.csv"}


@pytest.mark.parametrize("page", ["docs/workflow.md", "docs/report.md"])
def test_a_page_of_targets_names_only_targets(page):
    names = {span for span in spans(page) if re.fullmatch(r"[\w/]+\.(csv|pdf|html)", span)}
    assert names and names <= {name + each for name in SUFFIXES for each in SUFFIXES[name]}


@pytest.mark.parametrize(
    "command", [each for each in LISTED if re.search(r"\b(objlens|dvc|pip|make) ", each)]
)
def test_a_listed_command_parses(command, plan):
    program, *arguments = words(command.removeprefix("srun --gpus 1 "))
    if program == "objlens":
        programs()[f"objlens {arguments[0]}"].make_context(arguments[0], arguments[1:])
    elif program == "dvc":
        from dvc.cli import parse_args

        parse_args(arguments)
    elif program == "pip":
        from pip._internal.commands import create_command

        create_command(arguments[0]).parse_args(arguments[1:])
    else:
        recipe = subprocess.check_output(["make", "-n", *arguments], cwd=REPOSITORY, text=True)
        for line in re.findall(r"snakemake .*", recipe.replace("\\\n", " ")):
            plan_snakemake(line, plan)


@pytest.fixture(scope="module")
def results(plan):
    """What the Python examples read: the smoke study's Table 13, and the demo's fixed boxes."""
    for job in plan.to_make(["results/smoke/table13.csv", "results/demo/object_dino/corloc.csv"]):
        if not {"evidence", "draw"} & {each.step for each in lineage(job).values()}:
            make(job)


@pytest.mark.parametrize(("page", "code"), EXAMPLES, ids=lambda text: text.split()[0])
def test_a_python_example_runs(page, code, results):
    names = {}
    if page == "docs/your-own.md":  # what its reader has at hand
        names = {"h5py": h5py, "tokens": np.zeros((2, 196, 768))}
    exec(compile(code, page, "exec"), names)
    if "build" in names:
        torch.save(torchvision.models.resnet18(num_classes=8).state_dict(), "net.pt")
        assert names["build"](8)(torch.zeros(1, 3, 224, 224)).shape == (1, 512, 7, 7)
