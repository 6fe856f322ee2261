"""Tests go through the installed `hookproof` command, as users do."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
COMMAND = Path(sys.executable).with_name("hookproof")

if shutil.which("micromamba"):  # then no test needs an image registry
    os.environ.setdefault("HOOKPROOF_BASE", "packages")


class Ran(subprocess.CompletedProcess):
    @property
    def cases(self):
        """The case lines of `--format jsonl`."""
        return [line for line in map(json.loads, self.stdout.splitlines()) if line["type"] == "case"]


@pytest.fixture(scope="session")
def hookproof():
    """Run the command. No run may end in a traceback of ours."""

    def run(*arguments, env=None, under=(), **options):
        done = subprocess.run(
            [*under, COMMAND, *map(str, arguments)],
            capture_output=True,
            encoding="utf-8",
            env={**os.environ, **(env or {})},
            timeout=900,
            check=False,
            **options,
        )
        assert "hookproof/__main__.py" not in done.stderr, done.stderr
        return Ran(done.args, done.returncode, done.stdout, done.stderr)

    return run


@pytest.fixture(scope="session")
def repository():
    return REPOSITORY


@pytest.fixture
def write(tmp_path):
    """Write {name: text} below a folder of tmp_path, and return the folder. Scripts become executable."""

    def write_files(files, folder="project"):
        for name, content in files.items():
            path = tmp_path / folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            data = content if isinstance(content, bytes) else content.encode()
            path.write_bytes(data)
            path.chmod(0o755 if data.startswith(b"#!") else 0o644)
        return tmp_path / folder

    return write_files


def require(available, what):
    """A missing prerequisite is a skip on a developer's machine and a failure in CI."""
    if not available:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not available")


@cache
def can_unshare():
    command = ["unshare", "-Urm", "mount", "-t", "tmpfs", "none", "/tmp"]
    return shutil.which("unshare") and subprocess.run(command, capture_output=True).returncode == 0


def in_namespaces(set_up):
    """The start of a command that runs after this shell code, which may mount things that only it sees."""
    require(can_unshare(), "unshare")
    return ["unshare", "-Urm", "sh", "-ec", f'{set_up}; exec "$@"', "-"]


def without_namespaces():
    """The start of a command to which user namespaces are refused, as on Ubuntu 24.04."""
    if not can_unshare():
        return []
    drop = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]
    return [*in_namespaces("echo 0 > /proc/sys/user/max_user_namespaces"), *drop]


class Sandbox(NamedTuple):
    name: str  # as hookproof prints it
    under: list[str]  # the start of a command that gets it


def sandbox_named(name):
    if sys.platform == "darwin":
        return Sandbox("sandbox-exec", [])
    if name == "namespaces":
        require(can_unshare(), "a user namespace")
        return Sandbox(name, [])
    abi = name.partition("-")[2]
    return Sandbox(f"Landlock ABI {abi}", ["env", f"HOOKPROOF_LANDLOCK_ABI={abi}", *without_namespaces()])


@pytest.fixture(scope="session", params=["namespaces", "landlock"])
def sandbox(request):
    return sandbox_named(request.param)


@pytest.fixture(scope="session", params=["namespaces", "landlock", "landlock-4", "landlock-2"])
def each_sandbox(request):
    return sandbox_named(request.param)


@pytest.fixture
def real_folder():
    """A folder outside /tmp, where namespaces would take a hook's writes and forget them."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        yield Path(folder).resolve()


def run_pytest(folder, *flags):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *map(str, flags)]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def snapshot(folder):
    """All that a hook could change there."""
    return {
        path: (path.lstat().st_mode, path.lstat().st_mtime_ns, path.read_bytes() if path.is_file() else None)
        for path in folder.rglob("*")
    }


def settings(command, event="UserPromptSubmit", **keys):
    handler = {"type": "command", "command": command}
    return {".claude/settings.json": json.dumps({"hooks": {event: [{"hooks": [handler]}]}, **keys})}


def nobodys_setup(empty):
    """The variables with which --user finds nothing of this machine's."""
    moved = ("CLAUDE_CONFIG_DIR", "CLAUDE_CODE_PLUGIN_CACHE_DIR", "CLAUDE_CODE_PLUGIN_DIRS")
    return {"HOME": str(empty), "HOOKPROOF_MANAGED_DIR": str(empty), **dict.fromkeys(moved, "")}


def git(folder, *commands):
    for words in commands:
        identity = ["-c", "user.name=t", "-c", "user.email=t@example.invalid"]
        subprocess.run(["git", *identity, *words.split()], cwd=folder, check=True, capture_output=True)


def processes_named(name):
    listing = subprocess.run(["ps", "-axww", "-o", "args="], capture_output=True, text=True, errors="replace")
    return [line for line in listing.stdout.splitlines() if line.startswith(name)]


@pytest.fixture(scope="session")
def engine():
    """A client of the running Docker engine."""
    import docker

    try:
        client = docker.from_env()
        client.ping()
    except (docker.errors.DockerException, OSError):
        require(False, "a Docker engine")
    return client


@pytest.fixture(scope="session")
def claude():
    """The path of the pinned Claude Code, from the claude-agent-sdk package."""
    from importlib.util import find_spec

    package = find_spec("claude_agent_sdk")
    require(package, "claude-agent-sdk")
    return Path(package.origin).parent / "_bundled" / "claude"
