"""Find the Claude Code binary that `--claude` names, and make sure that it is one."""

import contextlib
import hashlib
import os
import re
import shutil
import tempfile
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import msgspec
from platformdirs import user_cache_path

from hookproof.executor import process
from hookproof.executor.messages import Launch
from hookproof.util.errors import HookproofError
from hookproof.util.files import write_atomically
from hookproof.util.text import clip, printable

_VERSION = r"\d+\.\d+\.\d+"
_ANSWER_WITHIN = 10


class ClaudeBinary(msgspec.Struct, frozen=True):
    path: Path
    version: str
    sha256: str


@cache
def find_claude(spec: str) -> ClaudeBinary:
    """`spec` is a path, a command on the PATH, a version, `latest` or `bundled`."""
    if spec == "bundled":
        if (path := _bundled()) is None:
            raise HookproofError("--claude bundled needs an extra: pip install 'hookproof[claude]'")
        return _identify(path)
    if spec == "latest" or re.fullmatch(_VERSION, spec):
        from hookproof.claude.real.download import download

        if (path := _bundled()) and (installed := _identify(path)).version == spec:
            return installed
        return _identify(download(spec, user_cache_path("hookproof") / "claude"))
    return _identify(Path(spec if os.path.lexists(spec) else shutil.which(spec) or spec))


def _bundled() -> Path | None:
    package = find_spec("claude_agent_sdk")
    path = Path(package.origin).parent / "_bundled" / "claude" if package and package.origin else None
    return path if path and path.exists() else None


def _identify(given: Path) -> ClaudeBinary:
    """The binary has some 300 MB, so its version and hash are remembered until the file changes."""
    path = Path(os.path.realpath(given))
    try:
        status = path.stat()
        if not path.is_file() or not os.access(path, os.X_OK):
            raise HookproofError(f"{given}: not Claude Code: it is not an executable file")
        identity = (path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        note = (
            user_cache_path("hookproof") / "binaries" / hashlib.sha256(ascii(identity).encode()).hexdigest()
        )
        with contextlib.suppress(OSError, msgspec.DecodeError):
            return ClaudeBinary(path, *msgspec.json.decode(note.read_bytes(), type=tuple[str, str]))
        version = _version(given, path)
        with path.open("rb") as stream:
            digest = hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError as error:
        raise HookproofError(f"{given}: {error.strerror}") from None
    with contextlib.suppress(HookproofError):  # a read-only cache only costs time
        write_atomically(note, msgspec.json.encode([version, digest]))
    return ClaudeBinary(path, version, digest)


def _version(given: Path, path: Path) -> str:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        env = {"HOME": home, "PATH": os.pathsep.join(os.get_exec_path())}
        launch = Launch(argv=[str(path), "--version"], cwd=home, env=env, timeout=_ANSWER_WITHIN)
        (ended,) = process.launch(home, "/bin/sh", [launch])
    if ended["ending"] == "timed-out":
        raise HookproofError(f"{given}: it hung: no answer to --version in {_ANSWER_WITHIN} s")
    if found := re.match(rf"({_VERSION})\S* \(Claude Code\)", ended["stdout"]):
        return found[1]
    said = (ended["error"] or ended["stdout"] or ended["stderr"]).strip().partition("\n")[0]
    raise HookproofError(
        f"{given}: not Claude Code: --version gave {printable(clip(said, 200)) or 'nothing'}"
    )
