"""Files of earlier releases still open. Each folder of stored/ is a format version: never edit one."""

from pathlib import Path

import pytest

from hookproof.evidence.contents import FORMAT

STORED = Path(__file__).with_name("stored")


def each(name, pattern):
    """A format's folder has only the kinds of file that changed with it."""
    return pytest.mark.parametrize(
        name, sorted(STORED.glob(pattern)), ids=lambda path: str(path.relative_to(STORED))
    )


def test_the_current_format_has_samples():
    assert {path.name for path in STORED.glob(f"{FORMAT}/*.zip")} == {"conform.zip", "test.zip"}


@each("bundle", "*/*.zip")
def test_a_bundle_verifies_and_renders(hookproof, bundle):
    assert hookproof("verify", bundle).returncode == 0
    assert "Passed" in hookproof("report", bundle).stdout


def test_a_bundle_of_an_earlier_suite_counts_as_shipped(hookproof):
    assert hookproof("verify", STORED / "1/conform.zip", "--suite", "formatter").returncode == 0


def test_an_old_bundle_of_test_is_borne_out_in_spite_of_new_warnings(hookproof, write):
    project = write({".claude/settings.json": (STORED / "1/settings.json").read_text()})
    ran = hookproof("verify", STORED / "1/test.zip", "--rerun", "--project", project)
    assert ran.returncode == 0, ran.stdout
    assert "1 warn" in ran.stdout
    assert "only their errors count" in ran.stdout


@each("cases", "*/cases.toml")
def test_a_case_file_runs(hookproof, cases, write):
    project = write({".claude/settings.json": cases.with_name("settings.json").read_text()})
    ran = hookproof("test", project, "--cases", cases, "-k", "cases/")
    assert (ran.returncode, ran.stdout.splitlines()[-1]) == (0, "5 passed, 0 failed")


@each("port", "*/port")
def test_an_implementation_file_runs(hookproof, port):
    ran = hookproof("conform", port, "-k", "gate/write", "--mode", "normal", "--format", "jsonl")
    assert [case["status"] for case in ran.cases] == ["xfail"]
