"""Templates in CLEVR's format that need no outside data: the command, the study, and bad files."""

import json
from collections import Counter
from copy import deepcopy

import pytest
from questions import plain
from typer.testing import CliRunner
from workflow.folder import Folder

from objlens.benchmarks.questions import CLEVR6, random_scenes
from objlens.cli.main import app
from objlens.config.errors import InputError
from objlens.datasets.questionset import QuestionSet
from objlens.engine.job.__main__ import make
from objlens.engine.targets import Plan
from objlens.questions.clevr_templates import read

KINDS = {"<A>": "Color", "<N>": "Shape", "<W>": "Relation", "<B>": "Size", "<O>": "Shape"}
TEMPLATE = {
    "params": [{"name": name, "type": kind} for name, kind in KINDS.items()],
    "nodes": [
        {"type": "scene", "inputs": []},
        {"type": "filter_unique", "inputs": [0], "side_inputs": ["<A>", "<N>"]},
        {"type": "relate_filter_count", "inputs": [1], "side_inputs": ["<W>", "<B>", "<O>"]},
    ],
    "constraints": [{"type": "NULL", "params": ["<N>"]}],
    "text": ["[Please] tally the <B> <O>s <W> the <A> <N>."],
}


def folder_of(path, *templates):
    (path / "CLEVR_1.0_templates").mkdir(parents=True, exist_ok=True)
    (path / "CLEVR_1.0_templates/mine.json").write_text(json.dumps(templates))
    (path / "synonyms.json").write_text('{"left": ["to port of"], "cube": ["box"]}')
    return path


def test_the_command_gives_right_and_even_answers_for_any_number_of_workers(tmp_path):
    scenes = plain.as_json(random_scenes(CLEVR6, 500, 0))
    (tmp_path / "scenes.json").write_text(json.dumps({"scenes": scenes}))
    given = ["questions", "generate", f"--scenes={tmp_path / 'scenes.json'}"]
    given += [f"--templates={folder_of(tmp_path / 'mine', TEMPLATE)}"]
    for workers in (1, 2):
        options = [f"--out={tmp_path / str(workers)}", f"--workers={workers}"]
        CliRunner().invoke(app, [*given, *options], catch_exceptions=False)
    assert (tmp_path / "1").read_bytes() == (tmp_path / "2").read_bytes()

    asked = json.loads((tmp_path / "1").read_text())["questions"]
    for each in asked:
        program = plain.tree(each["program"])
        assert plain.answer(program, scenes[each["image_index"]]) == each["answer"]
        assert each["program"][1]["function"] == "filter_color"
    text = " ".join(each["question"] for each in asked)
    assert all(word in text for word in ("boxes to port of", "Please tally", ". tally"))
    (_, first), (_, second) = Counter(each["answer"] for each in asked).most_common(2)
    assert len(asked) > 200 and first <= 1.1 * second + 2
    with pytest.raises(InputError, match="Leave out --balance"):
        CliRunner().invoke(app, [*given, *options, "--balance=words"], catch_exceptions=False)


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        (("text",), ["Tally the <O>s <W> the <A> <N>."], "disagree on <B>"),
        (("nodes", 2, "type"), "relate_filter_unique", "gives no answer"),
        (("nodes", 1, "type"), "filter_count", "'relate_filter_count' at that place"),
        (("nodes", 2, "inputs"), [7], "malformed"),
        (("constraints", 0, "type"), "NEQ", "constraint NEQ"),
    ],
)
def test_a_template_that_would_give_wrong_questions_is_named(tmp_path, place, value, message):
    part = changed = deepcopy(TEMPLATE)
    for key in place[:-1]:
        part = part[key]
    part[place[-1]] = value
    with pytest.raises(InputError, match=rf"mine\.json, template 1: .*{message}"):
        read(folder_of(tmp_path, TEMPLATE, changed))
    with pytest.raises(InputError, match="Name the folder question_generation"):
        read(tmp_path / "CLEVR_1.0_templates")


def test_a_study_downloads_the_templates_or_knows_a_folder_by_its_content(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study = Folder(tmp_path)

    def jobs(templates, **more):
        study.set("studies.toy.questions", {"templates": templates, "balance": None, **more})
        return {job.step: job for job in Plan().to_make(["results/toy/figure9.pdf"])}

    assert "question_generation" in jobs("clevr")["download"].name
    mine = jobs(str(folder_of(tmp_path / "a", TEMPLATE)))
    assert (
        mine["questions"].path == jobs(str(folder_of(tmp_path / "b", TEMPLATE)))["questions"].path
    )
    edited = folder_of(tmp_path / "c", TEMPLATE, TEMPLATE)
    assert mine["questions"].path != jobs(str(edited))["questions"].path
    planned = jobs("a", families=["one_hop"], max_hops=1)
    make(planned["images"])
    make(planned["questions"])
    assert QuestionSet(planned["questions"].path).templates == ("one_hop.mine/0",)

    study.set("studies.toy.questions.balance", "words")
    with pytest.raises(InputError, match="Remove `balance`"):
        Plan()
