"""Tests go through the installed `hookproof` command, as users do."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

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

    def run(*arguments, env=None, **options):
        done = subprocess.run(
            [COMMAND, *map(str, arguments)],
            capture_output=True,
            encoding="utf-8",
            env={**os.environ, **(env or {})},
            timeout=900,
            check=False,
            **options,
        )
        assert "hookproof/cli/main.py" not in done.stderr, done.stderr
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
