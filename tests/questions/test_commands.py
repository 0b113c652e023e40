import json
import subprocess
import sys

import pytest
from questions import plain
from typer.testing import CliRunner

from objlens.benchmarks.questions import CLEVR6, random_scenes
from objlens.cli.questions import app
from objlens.config.errors import InputError
from objlens.questions.generate import BLOCK

SCENES = plain.as_json(random_scenes(CLEVR6, 8, 0))


def invoke(command, **options):
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in options.items()]
    return CliRunner().invoke(app, [command, *flags], catch_exceptions=False)


def save(path, content):
    path.write_text(json.dumps(content))
    return path


def generated(scenes, **options):
    out = scenes.with_name("out.json")
    assert invoke("generate", scenes=scenes, out=out, **options).exit_code == 0
    return json.loads(out.read_text())["questions"]


def checked(scenes, questions):
    result = invoke("check", scenes=scenes, questions=questions)
    counts = json.loads(result.stdout)
    assert result.exit_code == (counts["questions"] != counts["agree"])
    return counts["questions"], counts["agree"]


@pytest.fixture
def scenes(tmp_path):
    return save(tmp_path / "scenes.json", {"scenes": SCENES})


@pytest.mark.parametrize(
    ("name", "count"),
    [("CLEVR_v1.0/questions/CLEVR_train_questions.json", 40), ("generated_questions.json", 3000)],
)
def test_check_agrees_with_clevr_and_catches_a_changed_answer(real_data, tmp_path, name, count):
    scenes = real_data / "clevr/CLEVR_v1.0/scenes/CLEVR_train_scenes.json"
    assert checked(scenes, real_data / "clevr" / name) == (count, count)

    content = json.loads((real_data / "clevr" / name).read_text())
    listed = json.loads(scenes.read_text())["scenes"]
    for question in content["questions"]:
        result = plain.run(plain.tree(question["program"]), listed[question["image_index"]])
        assert question["answer"] in (result, {True: "yes", False: "no"}.get(result), str(result))
    content["questions"][7]["answer"] = "11"
    assert checked(scenes, save(tmp_path / "changed.json", content)) == (count, count - 1)


def test_generate_writes_the_released_format_and_check_reads_it(scenes):
    questions = generated(scenes, per_image=20)
    assert [question["question_index"] for question in questions] == list(range(160))
    for question in questions:
        assert all(set(n) == {"function", "inputs", "value_inputs"} for n in question["program"])
        program = plain.tree(question["program"])
        assert plain.answer(program, SCENES[question["image_index"]]) == question["answer"]
    assert checked(scenes, scenes.with_name("out.json")) == (160, 160)


def test_check_reads_the_generators_format_and_ignores_cached_outputs(scenes):
    questions = generated(scenes)
    for question in questions:
        program = plain.tree(question["program"])
        question["answer"] = plain.run(program, SCENES[question["image_index"]])
        for node in question["program"]:
            node.update(type=node.pop("function"), _output=[])
    path = scenes.with_name("own.json")
    assert checked(scenes, save(path, {"questions": questions})) == (400, 400)
    # In Python, True == 1.
    next(q for q in questions if q["answer"] is True)["answer"] = 1
    next(q for q in questions if q["answer"] == 0 and q["answer"] is not False)["answer"] = False
    assert checked(scenes, save(path, {"questions": questions})) == (400, 398)


def test_a_referent_that_is_not_unique_disagrees(scenes):
    steps = [{"function": "scene", "inputs": []}]
    steps += [{"function": f, "inputs": [i]} for i, f in enumerate(["unique", "query_size"])]
    answers = CLEVR6.attributes["size"]
    questions = [{"image_index": 0, "program": steps, "answer": answer} for answer in answers]
    assert checked(scenes, save(scenes.with_name("q.json"), {"questions": questions})) == (2, 0)


def test_any_workers_or_shards_give_the_same_questions(tmp_path):
    many = plain.as_json(random_scenes(CLEVR6, 2 * BLOCK + 50, 0))

    def made(scenes, workers=1):
        path = save(tmp_path / "scenes.json", {"scenes": scenes})
        return [q | {"question_index": 0} for q in generated(path, per_image=2, workers=workers)]

    whole = made(many)
    assert len(whole) == 2 * len(many)
    assert made(many, workers=3) == whole
    assert made(many[:BLOCK]) + made(many[BLOCK:]) == whole


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_scenes_as_windows_saves_and_people_type_them(scenes, encoding):
    clean = generated(scenes, per_image=5)
    text = json.dumps({"scenes": SCENES}, indent=2).replace('"red"', '"Ｒed "', 1)
    scenes.write_text(text.replace('index": 3', 'index": "3"'), encoding=encoding, newline="\r\n")
    assert generated(scenes, per_image=5) == clean


def changed(**fields):
    return json.dumps({"scenes": [SCENES[0], SCENES[1] | fields]})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not valid JSON"),
        ("<html>Not found</html>", "not valid JSON"),
        (changed()[:-40], "not valid JSON"),
        ('{"questions": []}', "lists no scenes"),
        ('{"scenes": [3]}', "must be a JSON object"),
        ('{"scenes": ' + "[" * 100_000, "not valid JSON.*recursion"),
        (changed(image_index=0), "two scenes with image_index 0"),
        (changed(image_index=1.5), "whole number"),
        (changed(objects=None), "needs a list of objects"),
        (changed(objects=[{"shape": "cube"}] * 101), "the limit is 100"),
        (changed(objects=[{"shape": "cube."}]), "without punctuation"),
        (changed(image_index=float("nan")), "whole number"),
        (changed(image_index=float("inf")), "whole number"),
        (changed(objects=[{"shape": "\ud800"}]), "surrogates"),
        (changed(objects=[{"shape": 2}]), "must be a short name"),
        (changed(objects=[{"shape": "cube"}]), "one list for each of the 1 objects"),
        (changed(objects=[{"shape": "cube"}] * len(SCENES[1]["objects"])), "some objects have"),
        (changed(relationships={}), "not those of earlier scenes"),
        (changed(objects=[{"shape": "cube"}], relationships={"left": [[-1]]}), "other objects"),
    ],
    ids=lambda value: value[:24],
)
def test_bad_scenes_are_refused_and_the_old_output_stays(scenes, text, message):
    scenes.write_text(text)
    out = save(scenes.with_name("out.json"), "earlier")
    with pytest.raises(InputError, match=message):
        invoke("generate", scenes=scenes, out=out)
    assert out.read_text() == '"earlier"'


def test_the_scenes_are_never_overwritten(scenes):
    with pytest.raises(InputError, match="is the scenes file"):
        invoke("generate", scenes=scenes, out=scenes)


def step(function, *inputs, values=()):
    return {"function": function, "inputs": inputs, "value_inputs": values}


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"image_index": 99}, "has no image_index 99"),
        ({"split": "val"}, "of the split val, its scene of train"),
        ({"answer": None}, "needs a program and an answer"),
        ({"program": [step("scene")]}, "which is no answer"),
        ({"program": [step("scene"), step("count", 1)]}, "must be earlier steps"),
        ({"program": [step("scene"), step("query_color", 0)]}, "takes object"),
        ({"program": [step("scene"), step("filter_color", 0)]}, "number of value_inputs"),
        ({"program": [step("scene"), step("filter_age", 0)]}, "not a function"),
    ],
)
def test_bad_questions_are_refused(tmp_path, fields, message):
    scenes = save(tmp_path / "scenes.json", {"scenes": [SCENES[0] | {"split": "train"}]})
    question = {"image_index": 0, "answer": "3", "program": [step("scene"), step("count", 0)]}
    with pytest.raises(InputError, match=message):
        checked(scenes, save(tmp_path / "q.json", {"questions": [question | fields]}))


def test_the_commands_never_import_torch(scenes):
    code = f"""
import sys
from objlens.cli.main import app
files = ["--scenes", {str(scenes)!r}]
app(["questions", "generate", *files, "--out", "q.json"], standalone_mode=False)
app(["questions", "check", *files, "--questions", "q.json"], standalone_mode=False)
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], cwd=scenes.parent, check=True)
