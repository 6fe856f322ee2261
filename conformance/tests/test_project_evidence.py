"""A bundle of `test`: what it records of the project, and its rerun on a checkout."""

import hashlib
import shutil

import pytest
from conftest import settings
from msgspec.structs import replace
from test_merge import pytest_with_evidence
from test_verdict import as_passed, badge_of, statement_of, with_results

HOOK = "#!/bin/sh\ncat > /dev/null\necho 'it is Tuesday'\n"
CASES = """
[[case]]
id = "ends"
prompt = "hello"
expect.exit = 0

[[case]]
id = "says"
prompt = "hello"
expect.stdout.has = "Tuesday"
"""
SOUND = {
    **settings('"$CLAUDE_PROJECT_DIR"/hook.sh'),
    "package.json": '\ufeff{"name": "the-shop"}',
    "hook.sh": HOOK,
    "hook-tests/mine.toml": CASES,
}


@pytest.fixture
def bundle(tmp_path):
    return tmp_path / "e.zip"


def test_it_names_the_project_and_its_hooks_and_is_the_same_for_each_checkout(hookproof, write, bundle):
    assert hookproof("test", write(SOUND), "--evidence", bundle).returncode == 0
    sha256 = hashlib.sha256(HOOK.encode()).hexdigest()
    ran = hookproof("verify", bundle, "--strict")
    assert (ran.returncode, "the-shop" in ran.stdout, f"{sha256}  hook.sh" in ran.stdout) == (0, True, True)
    assert sha256 in hookproof("report", bundle).stdout
    assert {"name": "hook.sh", "digest": {"sha256": sha256}} in statement_of(bundle)["subject"]
    assert b"cat > /dev/null" not in bundle.read_bytes()

    first = bundle.read_bytes()
    hookproof("test", write(SOUND, "another checkout"), "--evidence", bundle)
    assert bundle.read_bytes() == first


def test_a_rerun_needs_the_same_hashes_and_gives_the_same_statuses(hookproof, write, bundle):
    project = write(SOUND)
    hookproof("test", project, "--evidence", bundle)
    assert hookproof("verify", bundle, "--rerun").returncode == 2
    ran = hookproof("verify", bundle, "--rerun", "--project", project)
    assert (ran.returncode, "borne out by a rerun" in ran.stdout) == (0, True)

    write({"hook.sh": HOOK + "# later\n", ".hookproof.toml": ""})
    ran = hookproof("verify", bundle, "--rerun", "--project", project)
    assert ran.returncode == 1
    assert "hook.sh: changed" in ran.stdout
    assert ".hookproof.toml: added" in ran.stdout


def test_a_forged_pass_is_caught_by_its_exit_code_or_by_a_rerun(hookproof, write, bundle, tmp_path):
    project = write(SOUND | {"hook.sh": HOOK.replace("Tuesday", "Friday") + "exit 2\n"})
    hookproof("test", project, "-k", "mine/", "--evidence", bundle)
    forged = with_results(tmp_path / "forged.zip", bundle, as_passed)
    assert "belie the pass of 1 case: mine/ends" in hookproof("verify", forged).stdout

    with_results(forged, bundle, lambda result: replace(as_passed(result), exits=[0]))
    assert hookproof("verify", forged).returncode == 0
    ran = hookproof("verify", forged, "--rerun", "--project", project)
    assert (ran.returncode, "mine/says is recorded as pass, but the rerun gave fail" in ran.stdout) == (
        1,
        True,
    )


@pytest.mark.parametrize("by", ["flag", "file", "baseline"])
def test_what_was_ignored_is_shown_and_ignored_again(hookproof, write, bundle, tmp_path, by):
    slow = SOUND[".claude/settings.json"].replace('"type"', '"timeout": 60000, "type"')
    project, rule = write(SOUND | {".claude/settings.json": slow}), "timeout-in-milliseconds"
    flags = {"flag": ["--ignore", rule], "file": [], "baseline": ["--baseline", tmp_path / "accepted.json"]}[
        by
    ]
    if by == "file":
        write({".hookproof.toml": f'ignore = ["{rule}"]'})
    if by == "baseline":
        hookproof("check", project, *flags, "--write-baseline")
    assert hookproof("test", project, *flags, "-k", "check", "--evidence", bundle).returncode == 0

    ran = hookproof("verify", bundle, "--rerun", "--project", project)
    assert ran.returncode == 0
    for text in (ran.stdout, hookproof("report", bundle).stdout, str(statement_of(bundle))):
        assert f"{rule} at .claude/settings.json:1" in text
    assert "rules ignored" in badge_of(hookproof, bundle)
    assert "left out: 1 finding ignored" in hookproof("verify", bundle, "--strict").stdout


def test_cases_given_in_place_of_the_projects_own_are_an_omission(hookproof, write, bundle):
    project, other = write(SOUND), write({"other.toml": CASES}, "elsewhere")
    hookproof("test", project, "--cases", other / "other.toml", "-k", "other/", "--evidence", bundle)
    shutil.rmtree(other)
    ran = hookproof("verify", bundle, "--rerun", "--project", project)
    assert (ran.returncode, "hook-tests/mine.toml" in ran.stdout) == (0, True)


def test_pytest_records_a_projects_cases_and_says_that_there_were_no_trials(hookproof, write):
    project = write(SOUND)
    assert pytest_with_evidence(project, "-k", "says", "-n", "2").returncode == 0
    ran = hookproof("verify", project / "e.zip", "--rerun", "--project", project)
    assert ran.returncode == 0
    for words in ("the-shop", "1 passed", "the check and the trials", "mine/ends"):
        assert words in ran.stdout


def test_the_cells_of_a_project_merge(hookproof, write, tmp_path):
    project = write(SOUND)
    for shells in ("dash", "bash", "dash,bash"):
        hookproof("test", project, "--shell", shells, "--evidence", f"{shells}.zip", cwd=tmp_path)
    assert hookproof("merge", "dash.zip", "bash.zip", "-o", "all.zip", cwd=tmp_path).returncode == 0
    assert (tmp_path / "all.zip").read_bytes() == (tmp_path / "dash,bash.zip").read_bytes()
