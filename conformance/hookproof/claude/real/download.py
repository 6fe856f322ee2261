"""Take a Claude Code binary out of the `claude-agent-sdk` wheel, fetched by pip or uv as they are set up."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from hookproof.engine.judge import version_key
from hookproof.util.errors import HookproofError
from hookproof.util.text import printable

PACKAGE = "claude-agent-sdk"
SERIES = "0.2"
# Claude Code versions, and the last number of the release that bundles each. Releases only ever move forward.
KNOWN = {"2.1.235": 140, "2.1.321": 180, "2.1.358": 205}
_MOST_PROBES = 8
_MINUTES = 20


def download(wanted: str, cache: Path) -> Path:
    """The cached binary of this version, or of `latest`."""
    if (cache / wanted / "claude").exists():
        return cache / wanted / "claude"
    try:
        cache.mkdir(parents=True, exist_ok=True)
        if wanted == "latest":
            return cache / _fetch("", cache, keep=None)[0] / "claude"
        _search(wanted, cache)
    except OSError as error:
        raise HookproofError(f"{cache}: cannot keep Claude Code there: {error.strerror}") from None
    return cache / wanted / "claude"


def _search(wanted: str, cache: Path) -> None:
    """Close in on the release, starting from the known ones around it."""
    goal, seen = version_key(wanted), dict(KNOWN)
    # Releases up to `low` are too old, and those above `high` too new.
    low = max((seen[name] for name in seen if version_key(name) < goal), default=0)
    high = min((seen[name] - (name != wanted) for name in seen if version_key(name) >= goal), default=None)
    for _ in range(_MOST_PROBES):
        if high is not None and high <= low:
            break
        guess = None if high is None else min(high, max(low + 1, _estimate(goal[-1], seen)))
        # An upper bound, not a pin, because some numbers were never released.
        version, release = _fetch("" if guess is None else f"<={SERIES}.{guess}", cache, keep=wanted)
        if version == wanted:
            return
        seen[version] = release
        if version_key(version) > goal:
            high = release - 1
        elif guess is None:
            break
        else:
            low = guess
    nearest = sorted(
        sorted(seen, key=lambda name: abs(version_key(name)[-1] - goal[-1]))[:2], key=version_key
    )
    raise HookproofError(
        f"found no {PACKAGE} release with Claude Code {wanted}; the nearest are {' and '.join(nearest)}"
    )


def _estimate(patch: int, seen: dict[str, int]) -> int:
    """Both count up at a fairly steady pace, so the line through the two nearest points is a good guess."""
    points = {version_key(name)[-1]: release for name, release in seen.items()}
    first, second = sorted(points, key=lambda known: abs(known - patch))[:2]
    return round(points[first] + (patch - first) * (points[second] - points[first]) / (second - first))


def _fetch(constraint: str, cache: Path, keep: str | None) -> tuple[str, int]:
    """The Claude Code version and the release of the newest wheel that fits. It is kept if wanted."""
    print(f"Fetching {PACKAGE}{constraint} for its Claude Code", file=sys.stderr)
    with tempfile.TemporaryDirectory(prefix=".fetching-", dir=cache) as folder:
        _install(f"{PACKAGE}{constraint}", folder)
        package = Path(folder, "claude_agent_sdk")
        binary, note = package / "_bundled" / "claude", package / "_cli_version.py"
        found = re.search(r'"(\d+\.\d+\.\d+)"', note.read_text()) if note.exists() else None
        if not found or not binary.exists():
            raise HookproofError(f"{PACKAGE}{constraint} holds no Claude Code for this platform")
        release = version_key(next(Path(folder).glob("*.dist-info")).stem.partition("-")[2])[-1]
        target = cache / found[1] / "claude"
        if keep in (None, found[1]) and not target.exists():
            target.parent.mkdir(exist_ok=True)
            binary.chmod(0o755)
            os.replace(binary, target)
        return found[1], release


def _install(requirement: str, folder: str) -> None:
    """Only a wheel is unpacked, so none of the package's code runs."""
    if find_spec("pip"):
        installer = [sys.executable, "-Im", "pip", "install", "--no-compile", "--no-input"]
    elif uv := shutil.which("uv"):
        installer = [uv, "pip", "install", "--python", sys.executable, "--link-mode=copy"]
    elif pip := shutil.which("pip3") or shutil.which("pip"):
        installer = [pip, "install", "--no-compile", "--no-input"]
    else:
        raise HookproofError(f"fetching {requirement} needs pip or uv; or give --claude a path")
    command = [*installer, "--quiet", "--no-deps", "--only-binary=:all:", "--target", folder, requirement]
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_MINUTES * 60, check=False
        )
    except subprocess.TimeoutExpired:
        raise HookproofError(f"cannot fetch {requirement}: not done in {_MINUTES} minutes") from None
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip()[-600:]
        raise HookproofError(f"cannot fetch {requirement}: {printable(said)}")
