"""What `--claude` may name, and what happens when that is not a working Claude Code."""

import hashlib
import json
import os
import zipfile

import pytest

ONE_CASE = ("conform", "--suite", "protocol", "-k", "protocol/disable/a-plugin", "--mode", "normal")


def posing_as(version, otherwise):
    return f'#!/bin/sh\n[ "$1" = --version ] && echo "{version} (Claude Code)" && exit\n{otherwise}\n'


@pytest.fixture
def conform(hookproof, tmp_path):
    def run(spec, *arguments, env=()):
        env = {"XDG_CACHE_HOME": str(tmp_path / "cache"), **dict(env)}
        return hookproof(*ONE_CASE, "--claude", spec, *arguments, env=env)

    return run


NOT_CLAUDE = {
    "text": ("hello", "not an executable file"),
    "another-program": ("#!/bin/sh\necho 'git version 2.39.5'", "not Claude Code: --version gave git"),
    "no-interpreter": ("#!/no/such/program", "not Claude Code"),
    "silent": (posing_as("2.1.358", "exit 0"), "ended before its turn was over"),
    "complains": (posing_as("2.1.358", "echo unknown option >&2; exit 1"), "unknown option"),
    "prose": (posing_as("2.1.358", "echo Welcome; exec sleep 60"), "cannot read: 'Welcome"),
    "other-json": (posing_as("2.1.358", """echo '{"type": "control_response"}'"""), "cannot read"),
    "only-a-result": (
        posing_as("2.1.358", """echo '{"type": "result"}'; echo '{"type": "result"}'"""),
        "asked",
    ),
    "hangs": (posing_as("2.1.358", "exec sleep 60"), "hung"),
}


@pytest.mark.parametrize(("program", "cause"), NOT_CLAUDE.values(), ids=NOT_CLAUDE)
def test_a_cli_that_does_not_work_is_no_verdict(conform, write, program, cause):
    path = write({"claude": program}) / "claude"
    ran = conform(path, "--timeout", "0.1", "--format", "jsonl")
    assert (ran.returncode, ran.stdout) == (2, "")
    assert str(path) in ran.stderr
    assert cause in ran.stderr


def test_a_missing_path(conform, tmp_path):
    ran = conform(tmp_path / "nothing")
    assert ran.returncode == 2
    assert "nothing: No such file" in ran.stderr


def test_the_evidence_names_the_binary_even_after_it_is_swapped(conform, write, claude, tmp_path):
    for version in ("7.0.1", "7.0.2"):
        program = posing_as(version, f'exec {claude} "$@"')
        ran = conform(write({"claude": program}) / "claude", "--evidence", tmp_path / "evidence.zip")
        assert ran.returncode == 0
        bundle = (tmp_path / "evidence.zip").read_bytes()
        assert version.encode() in bundle
        assert hashlib.sha256(program.encode()).hexdigest().encode() in bundle


def test_a_newer_cli_shows_which_behaviours_changed(conform, write, claude):
    deaf = posing_as("9.9.9", f'exec {claude} "$@" --setting-sources=user')  # ignores a project's settings
    ran = conform(write({"claude": deaf}) / "claude", "-k", "protocol/disable/")
    assert ran.returncode == 1
    changed = ran.stdout.partition("Claude Code 9.9.9 departs from")[2]
    assert "disableAllHooks" in changed
    assert "protocol/disable/a-plugin" in changed


@pytest.fixture
def index(tmp_path, claude):
    """A folder of wheels that stands for the registry. Release 0.2.N bundles Claude Code 2.1.(2N - 40)."""
    folder = tmp_path / "wheels"
    folder.mkdir()
    for number in (140, 150, 155, 158, 159, 170, 180):
        release, version = f"0.2.{number}", f"2.1.{2 * number - 40}"
        info = f"claude_agent_sdk-{release}.dist-info"
        with zipfile.ZipFile(folder / f"claude_agent_sdk-{release}-py3-none-any.whl", "w") as wheel:
            wheel.writestr("claude_agent_sdk/_cli_version.py", f"__cli_version__ = {json.dumps(version)}")
            wheel.writestr("claude_agent_sdk/_bundled/claude", posing_as(version, f'exec {claude} "$@"'))
            wheel.writestr(
                f"{info}/METADATA", f"Metadata-Version: 2.1\nName: claude-agent-sdk\nVersion: {release}"
            )
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any")
            wheel.writestr(f"{info}/RECORD", "")
    settings = folder / "uv.toml"
    settings.write_text(f"no-index = true\nfind-links = [{json.dumps(str(folder))}]")
    pip = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(folder), "PIP_CONFIG_FILE": os.devnull}
    return pip | {"UV_CONFIG_FILE": str(settings)}


@pytest.mark.parametrize(("spec", "version"), [("2.1.278", "2.1.278"), ("latest", "2.1.320")])
def test_a_version_is_fetched_and_kept(conform, index, tmp_path, spec, version):
    assert f"Claude Code {version}" in conform(spec, env=index).stdout
    assert os.listdir(tmp_path / "cache/hookproof/claude") == [version]
    again = conform(version, env=index)
    assert (again.returncode, "Fetching" in again.stderr) == (0, False)


def test_a_version_that_no_release_has(conform, index, tmp_path):
    ran = conform("2.1.277", env=index)
    assert ran.returncode == 2
    assert "the nearest are 2.1.276 and 2.1.278" in ran.stderr
    assert os.listdir(tmp_path / "cache/hookproof/claude") == []
