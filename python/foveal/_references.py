"""Files that a pickle refers to and does not hold: external data, and what a graph has taken in."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

from ._core import Error

Digests = dict[Path, str]


def stamp_of(file: Path | int) -> tuple[int, int] | None:
    """What changes when a file is written. None if it is gone."""
    try:
        status = os.stat(file)  # noqa: PTH116  It may be a descriptor.
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def expect_unchanged(path: Path, then: object, now: object) -> None:
    """Refuses to pickle from a file that no longer has the stamp that it was loaded with."""
    if now != then:
        raise Error(
            f"{path}: the file has changed since it was loaded, so the model cannot be pickled"
        )


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def check_digests(digests: Digests) -> None:
    """Refuses to unpickle with other weights than were pickled."""
    for path, digest in digests.items():
        if not path.is_file():
            raise Error(f"{path}: the pickled model needs this file, which is missing")
        if _digest(path) != digest:
            raise Error(f"{path}: the file has changed since the model was pickled")


class References:
    """Some files, as they were when they were loaded."""

    def __init__(self, paths: Iterable[Path] = (), earlier: "References | None" = None) -> None:
        self._stamps = {path: stamp_of(path) for path in paths}
        if earlier is not None:
            self._stamps |= earlier._stamps

    def digests(self) -> Digests:
        """Reads each file whole."""
        for path, stamp in self._stamps.items():
            expect_unchanged(path, stamp, stamp_of(path))
        return {path: _digest(path) for path in self._stamps}
