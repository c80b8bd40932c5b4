"""The container: an uncompressed zip of `model.json` and one entry of raw bytes for each array."""

import json
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO
from zipfile import ZIP_STORED, ZipFile, ZipInfo

from mgbdt.errors import ModelFileError, PluginError, TooLargeError
from mgbdt.runtime.memory import require_memory
from mgbdt.storage.atomic import replacing
from mgbdt.storage.migrations import migrate
from mgbdt.storage.state import pack, unpack
from mgbdt.types import HostArray, State

FORMAT_VERSION = 3
MAX_JSON_BYTES = 2**28
_JSON_GROWTH = 64
"""The most bytes of Python objects that one byte of JSON turns into."""
_SEAL_BYTES = len("crc32 01234567")


def write_archive(path: str | os.PathLike[str], contents: State) -> None:
    arrays: list[HostArray] = []
    header = json.dumps({"format": FORMAT_VERSION, **pack(contents, arrays)}).encode()
    if len(header) > MAX_JSON_BYTES:
        raise ModelFileError(f"A model file holds at most {MAX_JSON_BYTES:,} bytes of JSON.")
    with replacing(path) as draft, draft.open("w+b") as file:
        with ZipFile(file, "w") as archive:
            # ZipInfo's fixed date makes equal models give equal files.
            archive.writestr(ZipInfo("model.json"), header)
            for number, array in enumerate(arrays):
                archive.writestr(ZipInfo(f"arrays/{number}"), array.tobytes())
            archive.comment = bytes(_SEAL_BYTES)
        seal = _seal(file, file.tell())
        file.seek(-_SEAL_BYTES, os.SEEK_END)
        file.write(seal)


@contextmanager
def read_archive(path: str | os.PathLike[str]) -> Iterator[State]:
    """Give the contents. Whatever goes wrong in making sense of them is a `ModelFileError`."""
    with Path(path).open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        try:
            contents = _read_contents(file, size)
            yield contents
        except PluginError:
            raise
        except (ModelFileError, TooLargeError) as error:
            raise ModelFileError(f"Can't load {path}: {error}") from None
        except Exception as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
            cause = " ".join(cause[:300].split())  # It may quote much of the file.
            raise ModelFileError(
                f"Can't load {path}: it is damaged, or not an mgbdt model ({cause})."
            ) from error


def _read_contents(file: BinaryIO, size: int) -> State:
    if file.read(4) != b"PK\3\4":
        raise ValueError("it doesn't start as a zip file does")
    _require_room(2 * size)
    with ZipFile(file) as archive:
        _check_seal(file, size)
        # With these checks, and each entry read once, a file can't unfold to more than its size.
        entries = {entry.filename: entry for entry in archive.infolist()}
        if any(entry.compress_type != ZIP_STORED for entry in entries.values()):
            raise ValueError("an entry is compressed")
        if sum(max(entry.file_size, entry.compress_size) for entry in entries.values()) > size:
            raise ValueError("its entries are larger than the file")
        if entries["model.json"].file_size > MAX_JSON_BYTES:
            raise ValueError("its JSON is too large")
        _require_room(2 * size + _JSON_GROWTH * entries["model.json"].file_size)
        header = json.loads(archive.read("model.json"))
        _check_version(version := header.pop("format"))
        contents: State = unpack(header, lambda at: archive.read(entries.pop(f"arrays/{at}")))
    return migrate(contents, version)


def _require_room(n_bytes: int) -> None:
    require_memory(n_bytes, "it", "Check that it is a model file.")


def _check_version(version: object) -> None:
    if type(version) is not int or version < 1:
        raise ValueError(f"there is no format {version!r}")
    if version > FORMAT_VERSION:
        raise ModelFileError(
            f"it has format {version}, and this release reads format {FORMAT_VERSION}. "
            "Upgrade mgbdt."
        )


def _seal(file: BinaryIO, size: int) -> bytes:
    """The zip's comment: a checksum of all before it, as zip's own cover only the entries."""
    file.seek(0)
    checksum, end = 0, size - _SEAL_BYTES
    for first in range(0, end, 2**20):
        checksum = zlib.crc32(file.read(min(2**20, end - first)), checksum)
    return b"crc32 %08x" % checksum


def _check_seal(file: BinaryIO, size: int) -> None:
    file.seek(-22, os.SEEK_END)
    tail = file.read()
    has_no_comment = tail.startswith(b"PK\5\6") and tail.endswith(b"\0\0")  # Zipped by hand.
    if not has_no_comment and not tail.endswith(_seal(file, size)):
        raise ValueError("its checksum is wrong")
