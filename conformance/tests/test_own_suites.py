"""Specs that hookproof does not ship: a suite's folder, and a project's `hook-tests/spec.md`."""

import codecs
import json
import shlex
import shutil

import pytest
from conftest import REPOSITORY, run_pytest, settings

from hookproof.util.paths import SUITES

EXAMPLE = REPOSITORY / "examples/own-suite"
HOOK = EXAMPLE / "lockfiles.py"
QUICK = ("--mode", "normal")
JSONL = (*QUICK, "--format", "jsonl")


@pytest.fixture
def copy(tmp_path):
    return lambda name: shutil.copytree(EXAMPLE / "lockfiles", tmp_path / name)


def test_a_missed_should_warns_and_its_rerun_line_works(hookproof):
    ran = hookproof("conform", "node", "--suite", "lockfiles/", *QUICK, cwd=EXAMPLE)
    assert ran.returncode == 0
    assert "16 passed, 0 failed, 3 warned" in ran.stdout
    assert "SHOULD reason.command: The reason names" in ran.stdout
    _, *rerun = shlex.split(ran.stdout.split("rerun: ")[1].splitlines()[0])
    strictly = hookproof(*rerun, "--strict", cwd=EXAMPLE)
    assert (strictly.returncode, strictly.stdout.splitlines()[-1]) == (1, "0 passed, 1 failed")


@pytest.mark.parametrize("name", ["gate", "protocol", "formatter", "ma suite é"])
def test_a_folder_is_judged_by_its_own_cases_whatever_its_name(hookproof, copy, tmp_path, name):
    folder, bundle = copy(name), tmp_path / "evidence.zip"
    ran = hookproof("conform", HOOK, "--suite", folder, "-k", "edit/uv", *JSONL, "--evidence", bundle)
    assert ran.returncode == 0, ran.stderr
    assert [case["id"] for case in ran.cases] == [f"{name}/blocks/edit/uv"]
    assert hookproof("verify", bundle, "--suite", folder).returncode == 0
    assert hookproof("verify", bundle, "--suite", "gate").returncode == 1


def test_a_bundle_is_rerun_in_a_container_without_the_folder(hookproof, engine, copy, tmp_path):
    folder, bundle = copy("lockfiles"), tmp_path / "evidence.zip"
    hookproof("conform", EXAMPLE / "node", "--suite", folder, "-k", "uv", *QUICK, "--evidence", bundle)
    shutil.rmtree(folder)
    ran = hookproof("verify", bundle, "--rerun")
    assert ran.returncode == 0, ran.stdout + ran.stderr


def test_files_as_people_save_them_give_the_same_results(hookproof, copy):
    folder = copy("lockfiles")
    for file in list(folder.iterdir()):
        file.write_bytes(codecs.BOM_UTF8 + file.read_bytes().replace(b"\n", b"\r\n"))
    (folder / "._edits.toml").write_bytes(b"\0\5\x16\7")
    ran = hookproof("conform", EXAMPLE / "node", "--suite", ".", "-k", "cargo", *QUICK, cwd=folder)
    assert ran.stdout.splitlines()[-1] == "2 passed, 0 failed, 1 warned"


def test_one_implementation_has_shipped_and_own_suites(hookproof, write):
    manifest = """
        suites.lockfiles.command = ["sh", "hook.sh"]
        suites.guard.command = ["sh", "hook.sh"]
        known_failures."lockfiles/blocks/*" = "not written yet"
    """
    port = write({"implementation.toml": manifest, "hook.sh": "exit 0"})
    own = hookproof("conform", port, "--suite", EXAMPLE / "lockfiles", "-k", "blocks/edit/uv", *JSONL)
    assert [case["status"] for case in own.cases] == ["xfail"]
    assert hookproof("conform", port, "--suite", "guard", "-x", *QUICK).returncode == 1
    assert "give its folder with --suite" in hookproof("conform", port).stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--suite", "./lockfiles"], "./lockfiles has no reference hook"),
        ([HOOK, "--suite", "lockfiles"], "for the folder, write ./lockfiles"),
        ([HOOK, "--suite", "./missing"], "missing: no such folder"),
        ([HOOK, "--suite", "./node"], "node/suite.toml: missing"),
        ([HOOK, "--suite", "./lockfiles", "--set", "24"], "has no set 24"),
        ([HOOK, "--suite", "./lockfiles", "--fuzz", "1"], "generators for formatter and gate only"),
        (["node", "--suite", SUITES / "gate"], "there is no [suites.gate], only lockfiles"),
    ],
)
def test_a_wrong_call_is_explained(hookproof, arguments, cause):
    ran = hookproof("conform", *arguments, cwd=EXAMPLE)
    assert (ran.returncode, ran.stdout) == (2, "")
    assert cause in ran.stderr


def test_two_suites_cannot_share_a_name(hookproof, copy):
    ran = hookproof("conform", HOOK, "--suite", copy("gate"), "--suite", "gate")
    assert ran.returncode == 2
    assert "two suites are named gate" in ran.stderr


@pytest.mark.parametrize("on_claude", [False, True])
def test_no_case_runs_a_command_outside_a_container(hookproof, copy, tmp_path, request, on_claude):
    folder, mark = copy("gate"), tmp_path / "ran"
    (folder / "commands.toml").write_text(f"""
        [defaults]
        clause = "event.other-tools"
        tool = "Bash"
        input.command = "touch {mark}"
        expect = "passed"

        [[case]]
        id = "command"
        each.called = {{}}
        each.done = {{ event = "PostToolUse", execute = true }}
        each.earlier.before = [{{ tool = "Bash", input.command = "touch {mark}" }}]
        each.row.launch = {{ target = "probe", handler = '{{"command": "touch {mark}"}}' }}
    """)
    host = ["--claude", request.getfixturevalue("claude")] if on_claude else []
    ran = hookproof("conform", HOOK, "--suite", folder, "-k", "/command/", "--no-sandbox", *host, *JSONL)
    statuses = {case["id"]: case["status"] for case in ran.cases}
    assert (statuses["gate/command/called"], statuses["gate/command/row"]) == ("pass", "skip")
    assert not mark.exists()


def test_a_copy_of_the_formatters_suite_keeps_its_launch_matrix(hookproof, tmp_path):
    folder = shutil.copytree(SUITES / "formatter", tmp_path / "mine")
    ran = hookproof("conform", "--suite", folder, "--set", "launch", "-k", "documented", *QUICK)
    assert ran.stdout.splitlines()[-1] == "8 passed, 0 failed"


def test_pytest_takes_a_folder(tmp_path):
    flags = ["--hookproof-impl", EXAMPLE / "node", "--hookproof-suite", EXAMPLE / "lockfiles"]
    ran = run_pytest(tmp_path, *flags, "--hookproof-mode", "normal", "--hookproof-strict", "-k", "cargo")
    assert "1 failed, 2 passed" in ran.stdout
    assert f"--suite {EXAMPLE / 'lockfiles'} -k" in ran.stdout


@pytest.fixture
def project(write):
    """Its hook blocks every prompt, and says `no`."""

    def with_clauses(blocks="blocks", polite="polite"):
        spec = "- `blocks` **MUST** It blocks.\n- `polite` **SHOULD** It says please.\n"
        cases = f"""defaults.prompt = "hello"
            [[case]]
            id = "blocks"
            clause = "{blocks}"
            expect = "block"
            [[case]]
            id = "polite"
            clause = "{polite}"
            expect.stderr.has = "please"
            [[case]]
            id = "saved"
            expect = "block"
        """
        hook = settings("cat > /dev/null; echo no >&2; exit 2")
        return write({**hook, "hook-tests/spec.md": spec, "hook-tests/own.toml": cases})

    return with_clauses


def test_a_projects_should_only_warns(hookproof, project, tmp_path):
    folder, bundle = project(), tmp_path / "evidence.zip"
    ran = hookproof("test", folder, "-k", "own/", "--evidence", bundle)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert "SHOULD polite: It says please." in ran.stdout
    assert "2 passed, 0 failed, 1 warned" in ran.stdout
    assert hookproof("verify", bundle).returncode == 0
    assert hookproof("test", folder, "-k", "own/", "--strict").returncode == 1
    ran = hookproof("test", folder, "-k", "own/", "--format", "json")
    assert (ran.returncode, [one["severity"] for one in json.loads(ran.stdout)["findings"]]) == (
        0,
        ["warning"],
    )
    assert "3 passed, 1 warning" in run_pytest(folder).stdout
    assert "1 failed, 2 passed" in run_pytest(folder, "--hookproof-strict").stdout


def test_a_projects_misspelt_clause_is_refused(hookproof, project):
    folder = project(polite="polit")
    cause = (
        "own.toml:7: the case names the clause `polit`, which spec.md does not have; did you mean `polite`?"
    )
    ran = hookproof("test", folder)
    assert ran.returncode == 2
    assert cause in ran.stderr
    assert cause in run_pytest(folder).stdout
