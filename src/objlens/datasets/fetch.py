"""Fetching one large file over HTTP, resuming where an earlier attempt stopped."""

import hashlib
import re
import time
from http.client import HTTPException, HTTPResponse
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from objlens.config.downloads import Remote
from objlens.config.errors import InputError, say
from objlens.config.progress import progress

TIMEOUT_S = 60
# The waits between attempts that get no further. One that gets further starts the count again.
WAITS_S = (1.0, 5.0, 30.0)
CHUNK_BYTES = 1 << 20
HEADERS = {"User-Agent": "objlens"}
OWN_COPY = "or fetch the data yourself and set the data set's `path` in params.yaml."


class _Interrupted(Exception):
    """A fault of the network or the server, which another attempt may not meet."""


def remote_size(remote: Remote) -> int | None:
    try:
        with urlopen(Request(remote.url, None, HEADERS, method="HEAD"), None, TIMEOUT_S) as reply:
            return int(reply.headers["Content-Length"])
    except (OSError, HTTPException, TypeError, ValueError):
        return None


def bytes_held(path: Path) -> int:
    """How much of the file that `fetch` makes at `path` is here already."""
    return next((file.stat().st_size for file in (path, _part(path)) if file.exists()), 0)


def fetch(remote: Remote, path: Path) -> None:
    """Make `path`, which exists only once it is whole and has the right checksum."""
    if path.exists():
        return
    part = _part(path)
    furthest, failures = bytes_held(path), 0
    while True:
        try:
            _extend(remote.url, part)
            break
        except _Interrupted as cause:
            held = bytes_held(path)
            failures, furthest = 0 if held > furthest else failures + 1, max(furthest, held)
            if failures == len(WAITS_S):
                raise InputError(
                    f"{remote.url} could not be fetched ({cause}). Run the same command again to "
                    f"resume after the {held:,} bytes held, {OWN_COPY}"
                ) from None
            say(f"{path.name}: {cause}; resuming after {held:,} bytes.")
            time.sleep(WAITS_S[failures])
    if fault := _fault(part, remote.checksum):
        part.unlink()
        raise InputError(f"{remote.url} {fault}, and was discarded. Try again later, {OWN_COPY}")
    part.replace(path)


def _part(path: Path) -> Path:
    return path.with_name(f"{path.name}.part")


def _extend(url: str, part: Path) -> None:
    """One attempt at the rest of the file."""
    # If-Range makes the server start again if its file has changed since the first part came.
    version = part.with_name(f"{part.name}.version")
    held = part.stat().st_size if part.exists() else 0
    headers = dict(HEADERS)
    if held:
        headers["Range"] = f"bytes={held}-"
        if version.exists() and (seen := version.read_text(encoding="utf-8")):
            headers["If-Range"] = seen
    try:
        reply: HTTPResponse = urlopen(Request(url, None, headers), None, TIMEOUT_S)
    except HTTPError as error:
        answer = f"HTTP {error.code} {error.reason}"
        if error.code == 416 and held:
            if error.headers["Content-Range"] == f"bytes */{held}":
                return
            part.unlink()
        elif error.code < 500 and error.code not in (408, 429):
            raise InputError(f"{url} answers {answer}. Try again later, {OWN_COPY}") from None
        raise _Interrupted(answer) from None
    except (OSError, HTTPException) as error:
        raise _Interrupted(getattr(error, "reason", error)) from None

    with reply:
        # A proxy's or a portal's page must not replace the gigabytes that are held.
        if reply.headers.get_content_type() == "text/html":
            raise InputError(f"{url} gives a web page, not the data. Try again later, {OWN_COPY}")
        if reply.status == 206:
            span = re.fullmatch(r"bytes (\d+)-\d+/(\d+)", reply.headers["Content-Range"] or "")
            if not span or int(span[1]) != held:
                part.unlink(missing_ok=True)
                raise _Interrupted("the server sent another part than was asked for")
            total: int | None = int(span[2])
        else:
            held, total = 0, reply.length
            part.write_bytes(b"")
            tag = reply.headers["ETag"]
            strong = tag if tag and not tag.startswith("W/") else reply.headers["Last-Modified"]
            version.write_text(strong or "", encoding="utf-8")
        _receive(reply, part, held, total)


def _receive(reply: HTTPResponse, part: Path, held: int, total: int | None) -> None:
    bar = progress(part.stem, total=total, initial=held, unit="B", unit_scale=True)
    with bar, part.open("ab") as file:
        while True:
            # A full disk is no interruption, so only the read is guarded.
            try:
                chunk = reply.read1(CHUNK_BYTES)
            except (OSError, HTTPException) as error:
                raise _Interrupted(f"the connection broke: {error}") from None
            if not chunk:
                break
            bar.update(file.write(chunk))
        if total is not None and file.tell() < total:
            raise _Interrupted("the connection closed early")


def _fault(part: Path, checksum: str | None) -> str | None:
    with part.open("rb") as file:
        start = file.read(512).removeprefix(b"\xef\xbb\xbf").lstrip().lower()
        if not start:
            return "is empty"
        if start.startswith((b"<!doctype", b"<html", b"<?xml")):
            return "is a web page, not the data"
        if checksum:
            algorithm, _, expected = checksum.partition(":")
            file.seek(0)
            digest = hashlib.file_digest(
                file, lambda: hashlib.new(algorithm, usedforsecurity=False)
            )
            if digest.hexdigest() != expected:
                return f"has the {algorithm} checksum {digest.hexdigest()}, not {expected}"
    return None
