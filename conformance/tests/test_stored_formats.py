"""Files of earlier releases still open. Each folder of stored/ is a format version: never edit one."""

from pathlib import Path

import pytest

pytestmark = pytest.mark.parametrize(
    "stored", sorted(Path(__file__).parent.glob("stored/*")), ids=lambda path: path.name
)


@pytest.mark.parametrize("bundle", ["conform.zip", "test.zip"])
def test_a_bundle_verifies_and_renders(hookproof, stored, bundle):
    assert hookproof("verify", stored / bundle).returncode == 0
    assert "Passed" in hookproof("report", stored / bundle).stdout


def test_a_case_file_runs(hookproof, stored, write):
    project = write({".claude/settings.json": (stored / "settings.json").read_text()})
    ran = hookproof("test", project, "--cases", stored / "cases.toml", "-k", "cases/")
    assert (ran.returncode, ran.stdout.splitlines()[-1]) == (0, "5 passed, 0 failed")


def test_an_implementation_file_runs(hookproof, stored):
    ran = hookproof("conform", stored / "port", "-k", "gate/write", "--mode", "normal", "--format", "jsonl")
    assert [case["status"] for case in ran.cases] == ["xfail"]
