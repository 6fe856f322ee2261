"""Reading and writing the user's files, with errors that name the file and the cause."""

import fcntl
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hookproof.util.errors import HookproofError

MIB = 1 << 20


def read_bytes(path: Path, limit: int = 16 * MIB) -> bytes:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise HookproofError(f"{path}: not a regular file")
        if status.st_size > limit:
            raise HookproofError(f"{path}: larger than the limit of {limit // MIB} MiB")
        return path.read_bytes()
    except OSError as error:
        raise HookproofError(f"{path}: {error.strerror}") from None


def decode(data: bytes, origin: object) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise HookproofError(f"{origin}:{line}: not UTF-8; save the file as UTF-8") from None


def read_text(path: Path) -> str:
    return decode(read_bytes(path), path)


def refuse_to_replace(path: Path, kind: str, is_of_kind: Callable[[bytes], object]) -> None:
    """An output may take the place of an empty file, or of one whose first bytes show the same kind."""
    if not path.is_file():
        return
    with path.open("rb") as stream:
        start = stream.read(4096)
    if start and not is_of_kind(start):
        raise HookproofError(f"{path}: it exists and is no {kind}, so it is left as it is; name another file")


def write_atomically(path: Path, data: bytes) -> None:
    """Replace the file whole or not at all, keeping its mode and owner, and writing through a link."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".hookproof-{os.urandom(6).hex()}")
    try:
        if target.exists() and not target.is_file():
            raise HookproofError(f"{path}: not a regular file")
        _make_folder(target.parent)
        try:
            with draft.open("xb") as stream:
                if target.exists():
                    _copy_owner(target, draft)
                    os.fchmod(stream.fileno(), stat.S_IMODE(target.stat().st_mode))
                else:
                    _leave_to_the_folders_owner(draft)
                stream.write(data)
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise HookproofError(f"{path}: cannot write: {error.strerror}") from None


def _make_folder(folder: Path) -> None:
    if not folder.exists():
        _make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        _leave_to_the_folders_owner(folder)


def _leave_to_the_folders_owner(new: Path) -> None:
    """What root makes in a user's project, that user must be able to change."""
    if os.geteuid() == 0:
        _copy_owner(new.parent, new)


def _copy_owner(model: Path, path: Path) -> None:
    status = model.stat()
    for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
        with suppress(OSError):  # only root may give a file away, and some disks know no owners
            os.lchown(path, owner, group)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Take turns with other hookproofs that read, change and write back files of this project."""
    try:
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    except OSError as error:
        cause = error.strerror if folder.exists() else "no such folder"
        raise HookproofError(f"{folder}: {cause}") from None
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)  # on the folder itself, so that no lock file is left behind
        yield
    finally:
        os.close(descriptor)
