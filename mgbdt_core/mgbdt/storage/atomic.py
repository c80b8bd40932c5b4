"""Write a file so that it is either whole or not there."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Give a path to write to, and move it over `path` if the block ends well."""
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Can't write {path}: the folder {target.parent} doesn't exist.")
    if target.exists() and not target.is_file():
        raise OSError(f"Can't write {path}: it is a folder or a device, not a file.")
    draft = target.with_name(f".{uuid4().hex}.partial")
    try:
        if target.exists():
            draft.touch(0o600)  # The file may be private, and a killed process leaves its draft.
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
