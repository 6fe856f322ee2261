"""Show the caller's files to a container, whose user is somebody else."""

import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from itertools import islice
from pathlib import Path

from docker.types import Mount

_MOST_OVERLAYS = 16
_PREFIX = "hookproof-readable-"
# On a Mac the engine is in a virtual machine. Docker Desktop shows it these, and the temporary folder is one.
MOUNTABLE = ("/Users", "/Volumes", "/private") if sys.platform == "darwin" else ("/",)


def within_reach(path: Path, cleanup: ExitStack) -> Path:
    """A small folder, or a copy of it if the engine cannot mount it where it is, as below /opt/homebrew."""
    path = path.resolve()
    if any(path.is_relative_to(folder) for folder in MOUNTABLE):
        return path
    copy = _private_folder(cleanup) / path.name
    _copy_readable(path, copy)
    return copy


def read_only_mounts(places: Mapping[Path, str], cleanup: ExitStack) -> list[Mount]:
    """Mount each path at its place. What only its owner may read is covered by a readable copy."""
    sources: dict[str, Path] = {}
    for path, place in places.items():
        path = sources[place] = path.resolve(strict=True)
        private = list(islice(_private_parts(path), _MOST_OVERLAYS + 1))
        if private:
            folder = _private_folder(cleanup)
        for number, part in enumerate(private if len(private) <= _MOST_OVERLAYS else [path]):
            copy = sources[str(place / part.relative_to(path))] = folder / str(number)
            _copy_readable(part, copy)
    return [Mount(place, str(source), type="bind", read_only=True) for place, source in sources.items()]


def _private_folder(cleanup: ExitStack) -> Path:
    """It is 0700, so the copies in it stay private on this machine."""
    return Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix=_PREFIX)))


def _for_everyone(mode: int) -> int:
    owners = mode >> 6 & 0o5
    return mode | owners << 3 | owners


def _private_parts(path: Path) -> Iterator[Path]:
    with suppress(OSError):  # what the caller cannot read, the container need not
        mode = path.lstat().st_mode
        if mode != _for_everyone(mode) and (stat.S_ISDIR(mode) or stat.S_ISREG(mode)):
            if os.access(path, os.R_OK):
                yield path
        elif stat.S_ISDIR(mode):
            for child in path.iterdir():
                yield from _private_parts(child)


def _copy_readable(source: Path, copy: Path) -> None:
    mode = source.lstat().st_mode
    if stat.S_ISLNK(mode):
        shutil.copy2(source, copy, follow_symlinks=False)
    elif stat.S_ISREG(mode):
        shutil.copy2(source, copy)
        copy.chmod(_for_everyone(mode))
    elif stat.S_ISDIR(mode):
        copy.mkdir()
        # With TMPDIR inside the shared folder, the copies are there too.
        if not source.name.startswith(_PREFIX):
            for child in source.iterdir():
                with suppress(PermissionError, FileNotFoundError):
                    _copy_readable(child, copy / child.name)
        copy.chmod(_for_everyone(mode))
