"""The rules say what feeds each job, and that is what the plan gives it."""

import ast
import re

import pytest
from workflow.folder import REPOSITORY, Folder

from objlens.engine.artifact import lineage
from objlens.engine.code import SOURCE_ROOT
from objlens.engine.targets import Plan
from objlens.engine.versions import DRAWN


def declared():
    """For each rule's step, the steps that it names as inputs."""
    text = "".join(file.read_text() for file in REPOSITORY.glob("workflow/rules/*.smk"))
    lists = re.findall(r'^([A-Z]+) = (\[.*\]|".*")$', text, re.MULTILINE)
    names = {name: ast.literal_eval(value) for name, value in lists}

    def inputs_of(step, root=None, **sources):
        listed = ([made] if isinstance(made, str) else made for made in sources.values())
        return step, set().union(*listed)

    calls = re.findall(r"^    input:\n +(inputs_of\(.*?\)),\n    output:", text, re.M | re.S)
    return dict(eval(call, names | {"inputs_of": inputs_of}) for call in calls)


def assert_inputs_are_declared(*targets):
    rules = declared()
    for job in lineage(*targets).values():
        if job.step not in DRAWN:
            assert {needed.step for needed in job.inputs} <= rules[job.step], job.step


def test_each_step_has_a_rule_and_each_input_named_is_a_step():
    rules = declared()
    steps = {file.stem for file in SOURCE_ROOT.glob("objlens/tasks/*/steps/[!_]*.py")}
    assert rules.keys() == steps
    assert set().union(*rules.values()) <= rules.keys()


@pytest.mark.workflow
def test_every_input_of_the_shipped_studies_is_named_in_its_rule(tmp_path, monkeypatch):
    monkeypatch.chdir(Folder(tmp_path).path)
    assert_inputs_are_declared(*Plan().everything()[0])


@pytest.mark.workflow
def test_a_snakemake_without_the_method_that_we_replace_is_refused(tmp_path):
    folder = Folder(tmp_path)
    rules = folder.read("Snakefile")
    gone = "import snakemake.jobs\ndel snakemake.jobs.Job.remove_existing_output\n"
    (tmp_path / "Snakefile").write_text(gone + rules)
    said = folder.run("snakemake", "--dry-run", fails=True)
    assert "could delete finished results" in said and "Traceback" not in said
