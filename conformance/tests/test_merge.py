"""Cells that ran apart, as CI jobs or under pytest, give the bytes of one run of them all."""

import pytest
from conftest import run_pytest

SET = ("--set", "33")  # its reviews read the launch records, which have to be merged too


def pytest_with_evidence(folder, *flags):
    return run_pytest(folder, "--hookproof-evidence=e.zip", *flags)


@pytest.fixture(scope="module")
def bundles(hookproof, tmp_path_factory):
    folder = tmp_path_factory.mktemp("merge")
    for shells in ("dash", "bash", "dash,bash"):
        hookproof(
            "conform", *SET, "--mode", "normal", "--shell", shells, "--evidence", folder / f"{shells}.zip"
        )
    return folder


def test_merged_cells_are_the_bytes_of_one_run(hookproof, bundles, tmp_path):
    for order in (["dash", "bash"], ["bash", "dash", "bash"]):
        ran = hookproof("merge", *(bundles / f"{name}.zip" for name in order), "-o", tmp_path / "all.zip")
        assert (ran.returncode, "Merged 2 cells: 66 passed" in ran.stdout) == (0, True)
        assert (tmp_path / "all.zip").read_bytes() == (bundles / "dash,bash.zip").read_bytes()


def test_runs_of_different_things_do_not_merge(hookproof, write, repository, tmp_path):
    folder, merged = write({"one/gate.sh": "exit 0", "two/gate.sh": "exit 2"}), tmp_path / "all.zip"
    for name, shell in (("one", "dash"), ("two", "bash")):
        flags = ("--suite", "gate", "-k", "gate/write", "--shell", shell, "--evidence", f"{name}.zip")
        hookproof("conform", f"{name}/gate.sh", *flags, cwd=folder)

    ran = hookproof("merge", folder / "one.zip", folder / "two.zip", "-o", merged)
    assert (ran.returncode, "differ in implementation/gate.sh" in ran.stderr) == (2, True)
    ran = hookproof("merge", repository / "conformance/tests/stored/1/conform.zip", "-o", merged)
    assert (ran.returncode, "in format 1" in ran.stderr) == (2, True)
    assert not merged.exists()

    assert hookproof("merge", folder / "one.zip", "-o", merged).returncode == 1  # it records a failure
    assert hookproof("merge", folder / "one.zip", "-o", folder / "one/gate.sh").returncode == 2


def test_a_second_attempt_does_not_replace_the_first(hookproof, write):
    folder = write({"gate.sh": "date +%s%N >&2"})
    for name in ("first.zip", "second.zip"):
        hookproof("conform", "gate.sh", "--suite", "gate", "-k", "gate/write", "--evidence", name, cwd=folder)
    ran = hookproof("merge", "first.zip", "second.zip", "-o", "all.zip", cwd=folder)
    assert (ran.returncode, "a second, different result for gate/write" in ran.stderr) == (2, True)


@pytest.mark.parametrize("workers", ["0", "2"])
def test_pytest_writes_the_bytes_that_conform_does(bundles, tmp_path, workers):
    cell = ("--hookproof-shell=dash", "--hookproof-mode=normal")
    ran = pytest_with_evidence(tmp_path, "--hookproof-set=33", *cell, "-n", workers)
    assert (ran.returncode, "SHA-256" in ran.stdout) == (0, True)
    assert (tmp_path / "e.zip").read_bytes() == (bundles / "dash.zip").read_bytes()


def test_what_pytest_deselected_is_an_omission(hookproof, tmp_path):
    assert pytest_with_evidence(tmp_path, "--hookproof-suite=gate", "-k", "one-line").returncode == 0
    ran = hookproof("verify", tmp_path / "e.zip")
    assert (ran.returncode, "filtered out by pytest" in ran.stdout) == (0, True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "no case of a suite or of a case file ran"),
        (["--hookproof-suite=gate", "-k", "one-line", "--hookproof-python=3.99"], "a case could not be run"),
    ],
)
def test_pytest_writes_no_bundle_that_would_hide_something(write, arguments, cause):
    folder = write({"test_other.py": "def test_it(): pass"})
    ran = pytest_with_evidence(folder, *arguments)
    assert ran.returncode != 0
    assert f"no evidence was written: {cause}" in ran.stdout
    assert not (folder / "e.zip").exists()
