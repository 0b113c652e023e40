import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from photographs import layouts

from objlens.config.datasets import Coco, Subset, Voc, VqaV2
from objlens.config.errors import InputError
from objlens.config.scenes import (
    Clevr,
    ClevrTex,
    ClevrWithMasks,
    MultiDSprites,
    OcLibrary,
    Sprites,
)
from objlens.datasets.imageset import ImageSet
from objlens.datasets.questionset import QuestionSet
from objlens.engine import manifest
from objlens.engine.artifact import resolve
from objlens.engine.job.__main__ import make
from objlens.engine.outside import look_again
from objlens.tasks.shared import datasets, official
from objlens.tasks.shared.steps import images

COCO20K = Coco(split="train2014", only="coco20k")


@pytest.fixture(autouse=True)
def study_folder(tmp_path, monkeypatch):
    (tmp_path / "study").mkdir()
    monkeypatch.chdir(tmp_path / "study")


def planned(settings):
    """The image set, as a new process would plan it."""
    look_again()
    return datasets.images(layouts.study(mine=settings), "mine")["images"]


def fingerprint(path):
    return planned(Voc(year=2007, path=str(path))).fingerprint


def test_only_content_counts(tmp_path, monkeypatch):
    folder = layouts.voc(tmp_path / "here")
    first = fingerprint(folder)
    assert fingerprint(tmp_path / "here") == first

    shutil.copytree(folder, tmp_path / "a new é place")
    monkeypatch.setenv("HOME", str(tmp_path))
    os.utime(folder / "JPEGImages/a.jpg", (1, 1))
    layouts.photo(folder / "JPEGImages/unlisted.jpg")
    assert fingerprint("~/a new é place") == fingerprint(folder) == first

    layouts.photo(folder / "JPEGImages/a.jpg", shade=10)
    assert fingerprint(folder) != first


def test_only_changed_files_are_hashed_again(tmp_path, monkeypatch):
    folder = layouts.voc(tmp_path)
    hashed, sha256 = [], manifest.sha256
    monkeypatch.setattr(manifest, "SETTLED_NS", -(10**9))
    monkeypatch.setattr(manifest, "sha256", lambda path: hashed.append(path.name) or sha256(path))
    first = fingerprint(folder)
    assert len(hashed) == 5
    assert fingerprint(folder) == first and len(hashed) == 5

    # The same size and modification time, as `cp -p` can leave them.
    file = folder / "Annotations/a.xml"
    before = file.stat()
    while file.stat().st_ctime_ns == before.st_ctime_ns:
        file.write_text(file.read_text().replace("20", "21"))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert fingerprint(folder) != first and hashed[5:] == ["a.xml"]


def test_a_clone_without_the_data_plans_from_the_manifest(tmp_path, capsys):
    settings = Voc(year=2007, path=str(layouts.voc(tmp_path / "voc")))
    first = planned(settings)
    (record,) = Path("data/manifests").iterdir()
    assert record.stat().st_size < 500 and json.loads(record.read_text())["files"] == 5
    shutil.rmtree(tmp_path / "voc")
    shutil.rmtree(".snakemake")

    again = planned(settings)
    assert again.path == first.path
    assert "does not exist. Planning from data/manifests/mine-" in capsys.readouterr().err
    with pytest.raises(InputError, match="this job reads the data there"):
        images.run(tmp_path / "out.h5", **resolve(again.arguments))
    with pytest.raises(InputError, match=r"datasets\.mine\.path: .*typo does not exist"):
        fingerprint(tmp_path / "typo")


def test_a_wrong_folder_says_what_it_should_hold(tmp_path):
    with pytest.raises(InputError, match=r"datasets\.mine\.path: .* holds Annotations/"):
        fingerprint(tmp_path)


def test_damaged_records_are_made_again(tmp_path):
    folder = layouts.voc(tmp_path)
    first = fingerprint(folder)
    for record in Path().rglob("*.json"):
        record.write_text("<<<<<<< ours")
    assert fingerprint(folder) == first


def test_processes_that_plan_at_once_agree_and_need_nothing_heavy(tmp_path):
    folder = layouts.voc(tmp_path, {str(n): [(1, 1, 2, 2)] for n in range(30)})
    script = (
        "import sys, types; from objlens.tasks.shared.datasets import Voc, images\n"
        "assert not {'numpy', 'h5py', 'PIL', 'torch'} & set(sys.modules)\n"
        "study = types.SimpleNamespace(datasets={'mine': Voc(year=2007, path=sys.argv[1])})\n"
        "print(images(study, 'mine')['images'].fingerprint, end='')"
    )
    command = [sys.executable, "-c", script, folder]
    runs = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(3)]
    assert {run.communicate()[0] for run in runs} == {fingerprint(folder)}


@pytest.mark.parametrize(
    "settings",
    [
        Voc(year=2007),
        Voc(year=2012),
        COCO20K,
        VqaV2(),
        ClevrTex(),
        ClevrWithMasks(),
        MultiDSprites(),
        *(OcLibrary(dataset=name) for name in ("clevr", "clevrtex", "multi_dsprites")),
    ],
)
def test_official_data_plans_from_nothing_and_is_at_the_protocol(settings):
    assert {needed.step for needed in planned(settings).inputs} == {"download"}
    assert datasets.off_protocol(layouts.study(mine=settings), "mine") == ()
    assert "own copy" not in str(datasets.departures(layouts.study(mine=settings), "mine"))
    assert not list(Path().iterdir())


def test_coco20k_and_vqa_share_their_images_which_no_code_change_moves():
    coco, vqa = ({a.path: a for a in planned(each).inputs} for each in (COCO20K, VqaV2()))
    (shared,) = coco.keys() & vqa.keys()
    assert coco[shared].arguments["download"].target == "coco/train2014"
    assert coco[shared].code == {}


def test_no_download_lies_inside_another():
    downloads = {each for release in official.RELEASES.values() for each in release.downloads}
    targets = [Path(each.target) for each in downloads]
    assert sum(a.is_relative_to(b) for a in targets for b in targets) == len(targets)


def test_a_split_with_no_download():
    for settings in (Voc(year=2007, split="test"), Coco(split="train2015")):
        with pytest.raises(InputError, match="no download of the split"):
            planned(settings)


def test_a_list_counts_by_its_content(tmp_path):
    layouts.coco(tmp_path / "coco")

    def listed(name, text):
        (tmp_path / name).write_text(text)
        only, path = str(tmp_path / name), str(tmp_path / "coco")
        return planned(Coco(split="train2014", only=only, path=path))

    assert listed("a", "1.jpg").path == listed("b", "1.jpg").path != listed("a", "4.jpg").path
    assert not listed("a", "1.jpg").inputs


def test_a_copy_of_the_coco20k_list_is_not_fetched(real_data, tmp_path):
    layouts.coco(tmp_path / "coco")
    settings = Coco(split="train2014", only="coco20k", path=str(tmp_path / "coco"))
    fetched = planned(settings)
    shutil.copy(real_data / "coco/coco20k.txt", tmp_path / "coco")
    assert (len(fetched.inputs), len(planned(settings).inputs)) == (1, 0)
    assert planned(settings).path == fetched.path


def test_subsets_share_their_parents_images():
    study = layouts.study(
        all=Sprites(train=100), half=Subset(of="all", train=50), few=Subset(of="half", train=5)
    )
    assert datasets.images(study, "few") == datasets.images(study, "all")
    assert datasets.images(study, "few")["root"] is None
    assert [datasets.train_limit(study, name) for name in study.datasets] == [None, 50, 5]


@pytest.mark.parametrize(
    ("of", "train", "message"),
    [("al", 5, "Did you mean 'all'"), ("part", 5, "circle"), ("all", 101, "has only 100")],
)
def test_bad_subsets(of, train, message):
    study = layouts.study(all=Sprites(train=100), part=Subset(of=of, train=train))
    with pytest.raises(InputError, match=message):
        datasets.images(study, "part")


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (Sprites(), "generated stand-in"),
        (VqaV2(path="anywhere"), "own copy"),
        (Voc(year=2007, split="val"), "split val"),
        (Coco(split="train2014"), "all of COCO's train2014"),
        (Clevr(drop_hidden=True), "CLEVR v1.0"),
        (ClevrWithMasks(), "crop removes an object"),
        (ClevrTex(train=10), "training images is 10, not 40,000"),
    ],
)
def test_departures(settings, words):
    (sentence,) = datasets.departures(layouts.study(mine=settings), "mine")
    assert words in sentence


def test_a_subset_of_vqa_v2_has_only_its_own_images_and_their_questions(tmp_path):
    rows = [(9, "yes/no", "no"), (2, "other", "red"), (4, "number", "1"), (6, "number", "2")]
    study = layouts.study(
        all=VqaV2(path=str(layouts.vqa(tmp_path / "vqa", [*rows, (4, "yes/no", "yes")]))),
        few=Subset(of="all", train=2, test=1),
        fewer=Subset(of="few", train=1),
        whole_test=Subset(of="all", train=1),
        many=Subset(of="all", train=4),
    )

    def made(name):
        job = datasets.vqa_v2_questions(study, name)
        for each in (*job.inputs, job):
            make(each)
        pictures, asked = ImageSet(job.inputs[0].path), QuestionSet(job.path)
        numbers = [int(each[-8:-4]) for each in pictures.names()]
        shown = (asked.image[asked.splits[split]] for split in ("train", "test"))
        return numbers, *([numbers[row] for row in part] for part in shown)

    assert made("few") == ([4, 6, 4], [4, 4, 6], [4, 4])
    assert made("fewer") == ([4, 4], [4, 4], [4, 4])
    assert made("whole_test") == ([4, 4, 6, 9], [4, 4], [4, 4, 6, 9])
    assert made("all") == ([2, 4, 6, 9] * 2, [4, 4, 6, 9], [4, 4, 6, 9])
    with pytest.raises(InputError, match=r"asks for 4 images of train2014.* only 3"):
        made("many")
    assert [path.name[:3] for path in manifest.MANIFESTS.glob("*.json")] == ["all"]
    assert datasets.off_protocol(study, "all") == ()
    assert datasets.off_protocol(study, "few") == (
        "few trains on 2 images, where the paper has all.",
        "few tests on 1 images, where the paper has all.",
    )


def test_a_subset_of_scenes_cannot_cut_its_test_images():
    study = layouts.study(all=Sprites(train=100), part=Subset(of="all", train=5, test=5))
    with pytest.raises(InputError, match=r"datasets\.part\.test: a subset of scenes keeps"):
        datasets.images(study, "part")
