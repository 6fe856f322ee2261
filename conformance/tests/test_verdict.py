"""`verify` says what a bundle shows and what it does not, and every report says the same."""

import json
import platform
import re
import shutil
import subprocess
import zipfile
from functools import partial
from xml.etree import ElementTree

import pytest
from msgspec.structs import replace

from hookproof.evidence import bag
from hookproof.evidence.bundle import open_bundle, write_bundle
from hookproof.util.paths import SUITES

NEVER_BLOCKS = "echo '[spec-gate] skip: always' >&2\n"
ONE_CELL = ("--mode", "normal")
OWN_SUITE = {
    "suite.toml": 'title = "No notes"\n',
    "spec.md": "- `notes` **MUST** Writing notes.txt is blocked.\n- `why` **SHOULD** It says why.\n",
    "cases.toml": """
[defaults]
tool = "Write"
input.file_path = "<root>/notes.txt"

[[case]]
id = "blocked"
clause = "notes"
expect.exit = 2

[[case]]
id = "reason"
clause = "why"
expect.stderr.has = "notes"
""",
}


def statement_of(bundle):
    return json.loads(zipfile.Path(bundle, "data/statement.json").read_text())


def badge_of(hookproof, bundle):
    return ElementTree.fromstring(hookproof("report", bundle, "--format", "svg").stdout).get("aria-label")


def verdict_of(ran):
    """What `verify` ends with."""
    return ran.stdout.rpartition("\n\n")[2]


def with_results(path, original, edit):
    """A forgery by somebody who knows the format: the summary, the statement and every hash are right."""
    run = open_bundle(original).verdict.run
    write_bundle(replace(run, results=[edit(result) for result in run.results]), path, None)
    return path


def as_passed(result):
    return replace(result, status="pass", mismatches=[], stderr="", broken=[], sent="")


@pytest.fixture
def own(hookproof, write, tmp_path):
    """Judge a hook against OWN_SUITE. Give the suite's folder and the bundle."""

    def judge(hook, name="notes"):
        suite, bundle = write(OWN_SUITE, name), tmp_path / "own.zip"
        script = write({"hook.sh": hook}) / "hook.sh"
        hookproof("conform", script, "--suite", suite, *ONE_CELL, "--evidence", bundle)
        return suite, bundle

    return judge


@pytest.fixture
def copy_of_the_gate(hookproof, write, tmp_path):
    """Judge a gate that never blocks on one case of a changed copy of its suite."""
    suite = shutil.copytree(SUITES / "gate", tmp_path / "gate")
    hook, bundle = write({"gate.sh": NEVER_BLOCKS}) / "gate.sh", tmp_path / "e.zip"

    def judge(edit, case="gate/one-line"):
        edit(suite)
        ran = hookproof("conform", hook, "--suite", suite, "-k", case, *ONE_CELL, "--evidence", bundle)
        assert ran.returncode == 0, ran.stdout + ran.stderr
        return bundle

    return judge


def swap(name, old, new):
    def edit(folder):
        text = (folder / name).read_text()
        assert old in text
        (folder / name).write_text(text.replace(old, new, 1))

    return edit


def test_a_whole_run_is_clean_and_says_what_it_does_not_show(hookproof, own):
    suite, bundle = own("echo notes >&2; exit 2")
    ran = hookproof("verify", bundle, "--strict", "--suite", suite)
    assert ran.returncode == 0
    for words in (
        "VERIFIED: ",
        "whole",
        "not rerun",
        "unsigned",
        "suite notes",
        "NOT one that hookproof ships",
    ):
        assert words in verdict_of(ran)
    assert ran.stdout.splitlines()[-1].split() == ["Left", "out", "nothing"]
    assert badge_of(hookproof, bundle) == "hookproof: 2/2 passed, own suite"
    assert statement_of(bundle)["predicate"]["result"] == "PASSED"


def test_suite_requires_exactly_that_suite_however_it_was_saved(hookproof, own, write):
    _, bundle = own("echo notes >&2; exit 2")
    windows = write(
        {name: "\ufeff" + text.replace("\n", "\r\n") for name, text in OWN_SUITE.items()}, "other"
    )
    assert hookproof("verify", bundle, "--suite", windows).returncode == 0
    assert hookproof("verify", bundle, "--suite", "gate").returncode == 1

    stricter = write(OWN_SUITE, "stricter/notes")
    swap("cases.toml", 'has = "notes"', 'has = "notes.txt"')(stricter)
    ran = hookproof("verify", bundle, "--suite", stricter)
    assert (ran.returncode, "1 case changed: notes/reason" in ran.stdout) == (1, True)


def test_an_own_suite_may_have_the_name_of_a_shipped_one(hookproof, own):
    _, bundle = own("echo notes >&2; exit 2", name="guard")
    ran = hookproof("verify", bundle)
    assert (ran.returncode, "NOT one that hookproof ships" in ran.stdout) == (0, True)
    assert hookproof("verify", bundle, "--suite", "guard").returncode == 1


def test_a_loosened_suite_is_rejected_everywhere(hookproof, copy_of_the_gate, tmp_path):
    loosen = swap("suite.toml", 'exit = 2\nstdout = ""\nstderr.has = "SPEC.md"', "exit = [0, 2]")
    bundle = copy_of_the_gate(loosen, "gate/write")
    for flags in ([], ["--rerun"]):
        ran = hookproof("verify", bundle, *flags)
        assert (ran.returncode, "cases changed" in ran.stdout) == (1, True)
    assert badge_of(hookproof, bundle) == "hookproof: rejected"
    assert statement_of(bundle)["predicate"]["result"] == "FAILED"
    # Unless the reader says that this is the suite that they want.
    assert hookproof("verify", bundle, "--suite", tmp_path / "gate").returncode == 0


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda folder: (folder / "edits.toml").unlink(), "cases removed: gate/edit-is-blocked/"),
        (swap("edits.toml", '"event.edits"', '"event.others"'), "cases changed: gate/edit-is-blocked/"),
        (swap("spec.md", "for the root starts", "for it starts"), "1 clause changed: root.start"),
    ],
)
def test_removed_and_changed_parts_are_named(hookproof, copy_of_the_gate, edit, words):
    ran = hookproof("verify", copy_of_the_gate(edit))
    assert (ran.returncode, words in ran.stdout) == (1, True)


def test_added_cases_are_told_from_changed_ones(hookproof, copy_of_the_gate):
    case = '[[case]]\nid = "mine"\nclause = "path.elsewhere"\ntool = "Read"\nexpect.exit = 0\n'
    bundle = copy_of_the_gate(lambda folder: (folder / "mine.toml").write_text(case))
    ran = hookproof("verify", bundle)
    assert (ran.returncode, "with 1 case added" in ran.stdout) == (0, True)
    assert hookproof("verify", bundle, "--suite", "gate").returncode == 1


def test_statuses_edited_to_pass_are_belied_by_their_exit_codes(hookproof, own, tmp_path):
    _, bundle = own("echo notes >&2")
    for edit in (as_passed, lambda result: replace(as_passed(result), exits=[])):
        ran = hookproof("verify", with_results(tmp_path / "forged.zip", bundle, edit))
        assert (ran.returncode, "belie the pass of" in ran.stdout) == (1, True)
        assert "notes/blocked" in ran.stdout


def test_a_failure_cannot_be_edited_into_an_omission(own, tmp_path):
    _, bundle = own("true")
    for status in ("warn", "xfail", "skip"):
        forged = with_results(tmp_path / "f.zip", bundle, partial(replace, status=status, reason="why"))
        assert "impossible status" in open_bundle(forged).verdict.faults[0]


def test_what_was_left_out_is_said_everywhere_and_fails_strict(hookproof, write, tmp_path):
    described = (
        '[suites.gate]\ncommand = ["sh", "gate.sh"]\n[known_failures]\n"gate/edit-is-b*" = "never blocks"'
    )
    port, bundle = write({"gate.sh": NEVER_BLOCKS, "implementation.toml": described}), tmp_path / "e.zip"
    assert hookproof("conform", port, "-k", "gate/edit-is-b", *ONE_CELL, "--evidence", bundle).returncode == 0

    verified = hookproof("verify", bundle, "--suite", "gate")
    assert (verified.returncode, hookproof("verify", bundle, "--strict").returncode) == (0, 1)
    predicate = statement_of(bundle)["predicate"]
    known = len(predicate["warnedTests"])
    texts = [hookproof("report", bundle, "--format", style).stdout for style in ("html", "markdown", "svg")]
    for text in (verdict_of(verified), json.dumps(predicate), *texts):
        for words in (
            f"{known} known failures",
            "filtered out by -k gate/edit-is-b",
            "not rerun",
            "unsigned",
        ):
            assert words in text
    assert badge_of(hookproof, bundle) == f"hookproof: 0/{known} passed, partial, known failures"
    assert predicate["result"] == "WARNED"


def test_a_warning_fails_strict_and_the_statement_cannot_hide_it(hookproof, own):
    _, bundle = own("exit 2")
    ran = hookproof("verify", bundle)
    assert (ran.returncode, "notes/reason" in verdict_of(ran)) == (0, True)
    assert hookproof("verify", bundle, "--strict").returncode == 1

    files = bag.unpack(bundle.read_bytes(), bundle)
    for old, new in [(b'"WARNED"', b'"PASSED"'), (b'"warned": [', b'"other": [')]:
        bundle.write_bytes(bag.pack(files | {"statement.json": files["statement.json"].replace(old, new)}))
        assert "statement.json does not follow" in hookproof("verify", bundle).stdout


def test_a_case_that_the_sandbox_left_unjudged_is_rejected(hookproof, own, real_folder):
    _, bundle = own(f"echo notes >&2; echo > {real_folder}/file && exit 2; exit 1")
    ran = hookproof("verify", bundle)
    assert (ran.returncode, "unjudged" in ran.stdout) == (1, True)
    assert badge_of(hookproof, bundle) == "hookproof: rejected"


def test_a_cell_records_its_system(hookproof, tmp_path):
    bundle = tmp_path / "e.zip"
    hookproof("conform", "--suite", "gate", "-k", "gate/write", "--shell", "bash", "--evidence", bundle)
    version = subprocess.check_output(["bash", "-c", "echo ${BASH_VERSION%%(*}"], text=True).strip()
    (line,) = re.findall("^System +(.*)", hookproof("verify", bundle).stdout, re.MULTILINE)
    assert line.startswith(platform.system().lower())
    assert line.endswith(f"{platform.machine()}, bash {version}")
