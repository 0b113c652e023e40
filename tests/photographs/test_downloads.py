"""Downloads, from a server on the loopback address."""

import dataclasses
import gzip
import hashlib
import io
import random
import shutil
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace

import h5py
import pytest
from photographs import layouts

from objlens.config.datasets import Coco, Voc, VqaV2
from objlens.config.downloads import Download, Remote
from objlens.config.errors import InputError
from objlens.datasets import fetch
from objlens.datasets.imageset import ImageSet
from objlens.engine.job.__main__ import make
from objlens.tasks.shared import datasets, official
from objlens.tasks.shared.steps import download

BLOB = random.Random(0).randbytes(20_480)
FILES = {"set/a.bin": BLOB, "set/deep/b.bin": BLOB[::-1]}
TARGET = Path("downloads/set")


class Handler(BaseHTTPRequestHandler):
    """Serves `server.files`, and stops each reply short after the next of `server.cuts` bytes."""

    def do_HEAD(self):
        self.start()

    def do_GET(self):
        self.server.asked.append(self.headers["Range"])
        body = self.start()
        self.wfile.write(body[: self.server.cuts.pop(0)] if self.server.cuts else body)

    def start(self):
        body = self.server.files.get(self.path.rpartition("/")[2])
        if body is None:
            self.send_error(404)
            return b""
        status, tag = 200, f'"{hashlib.sha256(body).hexdigest()}"'
        headers = {"ETag": tag, "Content-Type": self.server.content_type}
        if self.server.ranges and self.headers["Range"] and self.headers["If-Range"] == tag:
            first = int(self.headers["Range"][6:-1])
            status, span = (206, f"{first}-{len(body) - 1}") if first < len(body) else (416, "*")
            headers["Content-Range"], body = f"bytes {span}/{len(body)}", body[first:]
        self.send_response(status)
        for key, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(key, str(value))
        self.end_headers()
        return body

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(fetch, "WAITS_S", (0, 0))
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.cuts, server.asked, server.ranges = {}, [], [], True
        server.content_type = "application/octet-stream"
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        yield server
        server.shutdown()


def packed(name, files=FILES):
    buffer = io.BytesIO()
    if name.endswith(".zip"):
        with zipfile.ZipFile(buffer, "w") as archive:
            for path, content in files.items():
                archive.writestr(path, content)
        return buffer.getvalue()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for path, content in files.items():
            member = tarfile.TarInfo(path)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return gzip.compress(buffer.getvalue(), mtime=0) if name.endswith(".gz") else buffer.getvalue()


def get(server, name, content=None, checksum=None, take="set"):
    if content is not None:
        server.files[name] = content
    wanted = Download("set", (Remote(f"{server.url}/{name}", checksum),), 1, take)
    download.run(Path("receipt.json"), wanted, TARGET.parent)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def refused(message, *arguments, **options):
    with pytest.raises(InputError, match=message):
        get(*arguments, **options)
    assert not TARGET.exists() and not Path("receipt.json").exists()
    assert not any(Path().rglob("a.bin"))


@pytest.mark.parametrize("name", ["a.zip", "a.tar", "a.tar.gz"])
def test_only_the_data_is_left_and_it_is_fetched_once(server, name, capsys):
    checksum = f"md5:{hashlib.md5(packed(name)).hexdigest()}"
    get(server, name, packed(name), checksum)
    assert contents(TARGET.parent) == FILES
    assert "MB to download" in (said := capsys.readouterr().err) and "free" in said
    Path("receipt.json").unlink()
    get(server, name)
    assert len(server.asked) == 1 and Path("receipt.json").exists()


def test_a_cut_download_resumes_within_a_run(server):
    server.cuts = [1000] * 4
    get(server, "a.zip", packed("a.zip"))
    assert server.asked == [None, *(f"bytes={n}000-" for n in (1, 2, 3, 4))]
    assert contents(TARGET.parent) == FILES


@pytest.mark.parametrize("then", ["resumes", "ignores ranges", "has a new file", "had sent it all"])
def test_a_later_run_when_the_server(server, then):
    server.cuts, files = [30_000, 0, 0], FILES
    refused("resume after the 30,000 bytes", server, "a.zip", packed("a.zip"))
    server.ranges = then != "ignores ranges"
    if then == "has a new file":
        files = {"set/a.bin": BLOB[::-1] * 3}
    if then == "had sent it all":
        next(Path().rglob("a.zip.part")).write_bytes(packed("a.zip"))
    get(server, "a.zip", packed("a.zip", files))
    assert server.asked[3].startswith("bytes=") and len(server.asked) == 4
    assert contents(TARGET.parent) == files


def test_a_portal_page_does_not_cost_what_is_held(server):
    server.cuts = [30_000, 0, 0]
    refused("could not be fetched", server, "a.zip", packed("a.zip"))
    server.content_type = "text/html"
    refused("web page", server, "a.zip", b"Please sign in")
    assert next(Path().rglob("a.zip.part")).stat().st_size == 30_000


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("a.zip", lambda _: b"\n<!DOCTYPE html><p>Not found", "is a web page"),
        ("a.zip", lambda _: b'{"error": "quota"}', "damaged or cut short"),
        ("a.zip", lambda _: b"", "is empty"),
        ("a.zip", lambda data: data[:-100], "damaged or cut short"),
        ("a.zip", lambda data: data[:30_000] + b"xx" + data[30_002:], "Bad CRC"),
        ("a.tar", lambda data: data[:30_000], "damaged or cut short"),
        ("a.tar", lambda data: data[: 512 + len(BLOB)], "before its end mark"),
        ("a.tar.gz", lambda data: data[:-4], "damaged or cut short"),
    ],
)
def test_damage_leaves_nothing_and_a_second_run_recovers(server, name, damage, message):
    refused(message, server, name, damage(packed(name)))
    get(server, name, packed(name))
    assert contents(TARGET.parent) == FILES


def test_a_wrong_checksum_or_address_or_layout(server):
    refused("HTTP 404", server, "a.zip")
    refused("sha256 checksum .*, not 00", server, "a.zip", packed("a.zip"), "sha256:00")
    assert not any(Path().rglob("a.zip.part"))
    refused("holds no other", server, "a.zip", take="other")


@pytest.mark.parametrize("name", ["a.tfrecords", "a.hdf5"])
def test_files_that_stay_packed_are_checked(server, name):
    with h5py.File(buffer := io.BytesIO(), "w") as file:
        file["values"] = list(BLOB)
    whole = buffer.getvalue() if name == "a.hdf5" else gzip.compress(BLOB)
    refused("cut short", server, name, whole[:-500], take=name)
    get(server, name, whole, take=name)
    assert TARGET.read_bytes() == whole


@pytest.mark.parametrize("name", ["a.zip", "a.tar"])
@pytest.mark.parametrize("path", ["../../a.bin", "set/../../a.bin", "{here}/a.bin"])
def test_no_file_lands_outside_the_folder(server, name, path):
    files = {path.format(here=Path.cwd()): BLOB}
    refused("outside the folder", server, name, packed(name, files))


def test_links_are_refused(server):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        link = tarfile.TarInfo("set")
        link.type, link.linkname = tarfile.SYMTYPE, ".."
        archive.addfile(link)
    refused("is a link", server, "a.tar", buffer.getvalue())


def test_too_little_space_stops_it_before_it_starts(server, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=60_000))
    refused("of space needed", server, "a.zip", packed("a.zip"))
    assert not server.asked


def test_the_official_layouts_reach_their_readers(server, tmp_path, monkeypatch):
    """The table of releases as it is, but for each address's host and checksum."""
    source = tmp_path / "source"
    layouts.voc(source)
    layouts.coco(source)
    layouts.vqa(source, [(1, "yes/no", "no")])
    (source / "VOCdevkit/VOC2007/README").write_text("unused")
    prefixes = {
        "VOCtrainval_06-Nov-2007.tar": "VOCdevkit",
        "train2014.zip": "train2014",
        "val2014.zip": "val2014",
        "annotations_trainval2014.zip": "annotations",
        "v2_Questions_Train_mscoco.zip": "v2_OpenEnded_mscoco_train",
        "v2_Questions_Val_mscoco.zip": "v2_OpenEnded_mscoco_val",
        "v2_Annotations_Train_mscoco.zip": "v2_mscoco_train",
        "v2_Annotations_Val_mscoco.zip": "v2_mscoco_val",
    }
    for name, prefix in prefixes.items():
        files = {path: data for path, data in contents(source).items() if path.startswith(prefix)}
        server.files[name] = packed(name, files)
    server.files["coco_20k_filenames.txt"] = b"train2014/4.jpg\n"

    def local(wanted):
        remotes = (Remote(f"{server.url}/{r.url.rpartition('/')[2]}") for r in wanted.remotes)
        return dataclasses.replace(wanted, remotes=tuple(remotes))

    releases = {
        key: official.Official(release.root, tuple(map(local, release.downloads)))
        for key, release in official.RELEASES.items()
    }
    monkeypatch.setattr(official, "RELEASES", releases)
    study = layouts.study(voc=Voc(year=2007), coco=Coco(split="train2014", only="coco20k"))
    study.datasets["vqa"] = VqaV2()
    for name, count in {"voc": 2, "coco": 1, "vqa": 6}.items():
        planned = datasets.images(study, name)
        for artifact in [*planned["images"].inputs, planned["images"]]:
            make(artifact)
        found = ImageSet(planned["images"].path, planned["root"].value)
        assert (len(found), found.image(count - 1).size) == (count, (40, 30))
    assert len(server.asked) == len(server.files)

    shutil.rmtree("data/downloads/coco/val2014")
    receipts = official.release("vqa_v2").download
    assert [receipt.path.exists() for receipt in receipts] == [True, False, True]
