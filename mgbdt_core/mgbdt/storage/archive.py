"""The container: an uncompressed zip of `model.json` and one entry of raw bytes for each array."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import ZIP_STORED, ZipFile, ZipInfo

from mgbdt.errors import ModelFileError, PluginError
from mgbdt.runtime.memory import require_memory
from mgbdt.storage.atomic import replacing
from mgbdt.storage.state import pack, unpack
from mgbdt.types import HostArray, State

FORMAT_VERSION = 1
MAX_JSON_BYTES = 2**28


def write_archive(path: str | os.PathLike[str], contents: State) -> None:
    arrays: list[HostArray] = []
    header = json.dumps({"format": FORMAT_VERSION, **pack(contents, arrays)}).encode()
    if len(header) > MAX_JSON_BYTES:
        raise ModelFileError(f"A model file holds at most {MAX_JSON_BYTES:,} bytes of JSON.")
    with replacing(path) as draft, ZipFile(draft, "w") as archive:
        # ZipInfo's fixed date makes equal models give equal files.
        archive.writestr(ZipInfo("model.json"), header)
        for number, array in enumerate(arrays):
            archive.writestr(ZipInfo(f"arrays/{number}"), array.tobytes())


@contextmanager
def read_archive(path: str | os.PathLike[str]) -> Iterator[State]:
    """Give the contents. Whatever goes wrong in making sense of them is a `ModelFileError`."""
    with Path(path).open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        require_memory(2 * size, f"Loading {path}", "Check that it is a model file.")
        try:
            with ZipFile(file) as archive:
                contents = _read_contents(archive, size)
            yield contents
        except PluginError:
            raise
        except ModelFileError as error:
            raise ModelFileError(f"Can't load {path}: {error}") from None
        except Exception as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else error
            raise ModelFileError(
                f"Can't load {path}: it is damaged, or not an mgbdt model ({cause})."
            ) from error


def _read_contents(archive: ZipFile, file_size: int) -> State:
    # With these checks, and each entry read once, a file can't unfold to more than its size.
    entries = {entry.filename: entry for entry in archive.infolist()}
    if any(entry.compress_type != ZIP_STORED for entry in entries.values()):
        raise ValueError("an entry is compressed")
    if sum(max(entry.file_size, entry.compress_size) for entry in entries.values()) > file_size:
        raise ValueError("its entries are larger than the file")
    if entries["model.json"].file_size > MAX_JSON_BYTES:
        raise ValueError("its JSON is too large")
    header = json.loads(archive.read("model.json"))
    if (version := header.pop("format")) != FORMAT_VERSION:
        raise ModelFileError(
            f"it has format {version!r}, and this release reads format {FORMAT_VERSION}. "
            "Upgrade mgbdt."
        )
    contents: State = unpack(header, lambda number: archive.read(entries.pop(f"arrays/{number}")))
    return contents
