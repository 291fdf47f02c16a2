"""Finding a benchmark file on disk, or downloading it, and checking that it is the right one."""

import gzip
import hashlib
import os
import tempfile
import zipfile
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pooch

from torch_mvc.errors import InputError

DATA_VARIABLE = "TORCH_MVC_DATA"


@dataclass(frozen=True)
class Source:
    """Where a file comes from.

    checksum: "sha256:HEX"; "gunzip-sha256:HEX" of the unpacked content; or "git-blob-sha1:HEX" as
        `git hash-object` prints it.
    archive_member: the file's path inside the zip archive at `url`, if it is in one.
    """

    file: str
    url: str
    checksum: str
    archive_member: str | None = None


def fetch(source: Source) -> Path:
    """The checked file: from $TORCH_MVC_DATA, else the cache, else downloaded into the cache."""
    cached = Path(pooch.os_cache("torch_mvc")) / source.file
    folder = os.environ.get(DATA_VARIABLE)
    places = [Path(folder).expanduser() / source.file, cached] if folder else [cached]
    for path in places:
        if path.is_file():
            _check(path, source, str(path), "Move it away or replace it with the file from")
            return path

    try:
        cached.parent.mkdir(parents=True, exist_ok=True)
        # The file reaches its place only when whole and checked.
        with tempfile.TemporaryDirectory(dir=cached.parent) as scratch:
            path = Path(scratch) / "download"
            pooch.HTTPDownloader(timeout=30)(source.url, path, None)
            if source.archive_member:
                with zipfile.ZipFile(path) as archive:
                    path = Path(archive.extract(source.archive_member, scratch))
            _check(path, source, f"The downloaded {source.file}", "Nothing was kept from")
            path.replace(cached)
    except (OSError, zipfile.BadZipFile, KeyError) as error:
        member = f", unpack {source.archive_member}" if source.archive_member else ""
        raise InputError(
            f"{source.file} is not on this machine, and its download failed "
            f"({type(error).__name__}). Get {source.url}{member} and save it as {places[0]}"
            + ("." if folder else f", or in a folder that {DATA_VARIABLE} names.")
        ) from error
    return cached


def _check(path: Path, source: Source, subject: str, advice: str) -> None:
    kind, expected = source.checksum.split(":")
    content = path.read_bytes()
    if kind == "git-blob-sha1":
        found = hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()
    elif kind == "gunzip-sha256":
        with suppress(gzip.BadGzipFile, EOFError, zlib.error):  # a damaged file fails the check
            content = gzip.decompress(content)
        found = hashlib.sha256(content).hexdigest()
    else:
        found = hashlib.new(kind, content).hexdigest()
    if found != expected:
        raise InputError(
            f"{subject} is not the expected file: its {kind} checksum is {found}, "
            f"not {expected}. {advice} {source.url}"
        )
