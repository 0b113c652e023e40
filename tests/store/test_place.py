"""Moving the results to the disk that `store` names. `test_dvc.py` has the whole way with DVC."""

import errno
import shutil
from pathlib import Path

import pytest

from objlens.config.errors import InputError
from objlens.store import locks, place

FILES = {"table.csv": "1", "store/head/a.h5": "2", "store/head/b.h5": "3"}


@pytest.fixture
def disk(tmp_path, monkeypatch):
    for name, text in {**FILES, "store/head/.partial-c.h5": ""}.items():
        (tmp_path / "study/results" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "study/results" / name).write_text(text)
    monkeypatch.chdir(tmp_path / "study")
    monkeypatch.delenv(place.OVERRIDE, raising=False)
    (tmp_path / "large disk").mkdir()
    return tmp_path / "large disk"


def held(folder):
    files = (file for file in Path(folder).rglob("[!.]*") if file.is_file())
    return {file.relative_to(folder).as_posix(): file.read_text() for file in files}


def test_the_results_move_once_and_leave_nothing_behind(disk, monkeypatch, capsys):
    monkeypatch.setenv("LARGE", str(disk))
    time = Path("results/table.csv").stat().st_mtime_ns
    for _ in range(2):
        place.settle("$LARGE")
    (own,) = disk.glob("[!.]*")
    assert Path("results").readlink() == own and held(own) == FILES
    assert Path("results/table.csv").stat().st_mtime_ns == time
    assert not held(".snakemake") and capsys.readouterr().err.count("moving") == 1

    Path("results").unlink()
    place.attach("$LARGE")
    place.settle(None)
    assert Path("results").readlink() == own


def test_two_checkouts_of_one_name_do_not_share_a_folder(disk, monkeypatch):
    place.settle(str(disk))
    (other := disk.parent / "other/study").mkdir(parents=True)
    monkeypatch.chdir(other)
    place.settle(str(disk))
    assert len([*disk.glob("[!.]*")]) == 2 and not held("results/")


def test_a_move_that_fills_the_disk_loses_nothing_and_goes_on_later(disk, monkeypatch):
    copied, copy = [], shutil.copyfile

    def filling(source, target):
        copied.append(source)
        if len(copied) == 3:
            Path(target).touch()
            raise OSError(errno.ENOSPC, "No space left on device")
        copy(source, target)

    monkeypatch.setattr(shutil, "copyfile", filling)
    with pytest.raises(InputError, match=r"its disk is full\), and are where they were"):
        place.settle(str(disk))
    assert not Path("results").is_symlink() and held("results") == FILES
    place.settle(str(disk))
    assert len(copied) == 4 and held(*disk.glob("[!.]*")) == FILES


def test_a_link_inside_is_refused_under_dvc_unless_its_files_move(disk, monkeypatch):
    Path("results/store").symlink_to(Path("results/store").rename(disk.parent / "old"))
    place.attach(None)
    monkeypatch.setenv("DVC_ROOT", ".")
    with pytest.raises(InputError, match="DVC would version nothing in results/store,"):
        place.attach(None)
    place.attach(str(disk))
    place.settle(str(disk))
    assert held(*disk.glob("[!.]*")) == FILES and not Path("results/store").is_symlink()


def test_a_machine_may_overrule_the_setting(disk, monkeypatch):
    monkeypatch.setenv(place.OVERRIDE, "")
    place.settle("/no/such/disk")
    assert not Path("results").is_symlink()
    monkeypatch.setenv(place.OVERRIDE, str(disk))
    place.settle("/no/such/disk")
    assert held(*disk.glob("[!.]*")) == FILES


@pytest.mark.parametrize(
    ("setting", "message"),
    [("/no/such/disk", "is not a folder"), ("results/store", "lies inside the study")],
)
def test_a_folder_that_cannot_serve_is_refused(disk, setting, message):
    with pytest.raises(InputError, match=f"params.yaml, store: .*{message}"):
        place.attach(setting)


def test_nothing_moves_from_under_a_running_job(disk, monkeypatch):
    monkeypatch.setattr(locks, "busy", lambda: [Path("lock")])
    with pytest.raises(InputError, match="while jobs run"):
        place.settle(str(disk))
    assert not [*disk.glob("[!.]*")]


def test_a_disk_that_is_gone_does_not_pass_for_an_empty_store(disk):
    place.settle(str(disk))
    shutil.rmtree(*disk.glob("[!.]*"))
    for setting in (str(disk), None):
        with pytest.raises(InputError, match="which is missing"):
            place.attach(setting)


def test_a_copied_study_is_refused_the_originals_results_and_a_moved_one_is_not(disk, monkeypatch):
    place.settle(str(disk))
    original = Path.cwd()
    monkeypatch.chdir(shutil.copytree(original, disk.parent / "copy", symlinks=True))
    with pytest.raises(InputError, match="this folder is a copy"):
        place.attach(str(disk))
    shutil.rmtree(original)
    place.attach(str(disk))
    assert held("results/") == FILES
