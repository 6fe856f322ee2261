"""The plugin runs cases ahead of pytest without changing what pytest says, and keeps out of others' way."""

import signal
import subprocess
import sys
import time

import pytest
from conftest import processes_named, settings

PYTEST = [sys.executable, "-m", "pytest", "-v", "-p", "no:cacheprovider", "-p", "no:hypothesispytest"]
# The prompt is shell code, so each case says what its hook does.
OBEDIENT = settings('exec bash -c "$(jq -r .prompt)"')
CASE = '[[case]]\nid = "a"\ntool = "Bash"\ninput.command = "ls"\nexpect = "none"\n'


def cases(**scripts):
    written = (f"[[case]]\nid = '{id}'\nprompt = '{code}'\nexpect = 'none'\n" for id, code in scripts.items())
    return "".join(written)


def run_pytest(folder, *flags):
    return subprocess.run([*PYTEST, *flags], cwd=folder, capture_output=True, text=True, timeout=100)


def outcomes(ran):
    lines = (line.partition("::")[2].split() for line in ran.stdout.splitlines() if line.endswith("%]"))
    return [(name.partition("[")[0], outcome) for name, outcome, *_ in lines]


@pytest.fixture
def waiting(tmp_path):
    """A hook's code that does not end, and the name of its process."""
    name = f"waiting-{tmp_path.name}-{time.monotonic_ns()}"
    return f"exec -a {name} sleep 100", name


def wait_for(name, how_many):
    deadline = time.monotonic() + 60
    while len(processes_named(name)) < how_many:
        assert time.monotonic() < deadline, f"{how_many} hooks never ran at once"
        time.sleep(0.05)


@pytest.mark.parametrize(
    "chosen",
    [[], ["--hookproof-impl=hook.sh", "--hookproof-set=33", "-k", "records/"]],
    ids=["case files", "what a review reads"],
)
def test_cases_run_at_once_and_ctrl_c_ends_them_all(write, waiting, chosen):
    code, name = waiting
    files = {"hook-tests/a.toml": cases(one=code), "hook-tests/b.toml": cases(two=code)}
    folder = write(OBEDIENT | files | {"hook.sh": f"exec bash -c '{code}'"})
    flags = ["--hookproof-timeout=100", "--hookproof-evidence=e.zip", *chosen]
    with subprocess.Popen([*PYTEST, *flags], cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            wait_for(name, 2)
        finally:
            process.send_signal(signal.SIGINT)
        printed = process.communicate(timeout=30)[0]
    assert process.returncode == pytest.ExitCode.INTERRUPTED
    assert "no evidence was written: the run was interrupted" in printed
    assert not processes_named(name)


def test_results_keep_their_order_and_x_drops_what_ran_ahead(write, waiting, hookproof):
    code, name = waiting
    own = cases(slow="sleep 0.5", unchosen="exit 2", quick="true", wrong="exit 2", late="true", endless=code)
    folder = write(OBEDIENT | {"hook-tests/own.toml": own})
    flags = ["--hookproof-timeout=1000", "--hookproof-evidence=e.zip", "-x", "-k", "not unchosen"]
    ran = run_pytest(folder, *flags)
    assert outcomes(ran) == [("own/slow", "PASSED"), ("own/quick", "PASSED"), ("own/wrong", "FAILED")]
    assert not processes_named(name)
    assert "2 passed, 1 failed" in hookproof("verify", folder / "e.zip").stdout


def test_no_case_runs_before_a_test_that_precedes_it(write):
    files = {
        "a/hook-tests/own.toml": cases(first="sleep 0.5"),
        "b/test_build.py": "def test_build():\n    open('c/built', 'w').close()\n",
        "c/hook-tests/own.toml": cases(last="test -e built || exit 2"),
    }
    for project in "ac":
        files |= {f"{project}/{name}": text for name, text in OBEDIENT.items()}
    ran = run_pytest(write(files))
    assert outcomes(ran) == [("own/first", "PASSED"), ("test_build", "PASSED"), ("own/last", "PASSED")]


def test_a_cell_that_does_not_open_fails_only_its_own_cases(write):
    folder = write(OBEDIENT | {"hook-tests/own.toml": cases(one="true")})
    ran = run_pytest(folder, "--hookproof-python={}.{},3.99".format(*sys.version_info))
    assert outcomes(ran) == [("own/one", "PASSED"), ("own/one", "FAILED")]
    assert "Python 3.99 is not installed" in ran.stdout


def test_the_files_of_other_tools_are_left_alone(write):
    files = {
        "test_it.py": "def test_it(): pass",
        "hook-tests/commits.toml": '[[case]]\nid = "a"\nmessage = "fix: it"\nexpect = "pass"\n',
        "hook-tests/webhooks.toml": '[[case]]\nevent = "push"\nexpect.status = 200\n',
        "hook-tests/fixture.toml": "not TOML, on purpose",
        "hook-tests/latin.toml": b"name = '\xe9'",
        ".claude/settings.json": '{"model": "opus"}',
        "hooked/hook-tests/pyproject.toml": '[tool.ruff]\nline-length = 88\n[[test]]\nrun = "ls"\n',
        "hooked/.claude/settings.json": OBEDIENT[".claude/settings.json"],
    }
    ran = run_pytest(write(files))
    assert (ran.returncode, outcomes(ran)) == (0, [("test_it", "PASSED")]), ran.stdout


def test_a_case_file_with_a_slip_is_an_error_with_or_without_hooks_beside_it(write):
    slips = {
        "plural": CASE.replace("[[case]]", "[[cases]]"),
        "single": CASE.replace("[[case]]", "[case]"),
        "renamed": CASE.replace("[[case]]", "[[test]]"),
        "headless": CASE.replace("[[case]]", ""),
        "misspelt": CASE.replace("expect", "expcet"),
        "unquoted": CASE.replace('"ls"', "ls"),
        "latin": CASE.encode() + b"# \xe9",
    }
    files = {f"{place}/hook-tests/{name}.toml": slips[name] for place in ("bare", "hooked") for name in slips}
    files["hooked/hook-tests/wide.toml"] = CASE.encode("utf-16")
    files["hooked/hook-tests/prompt.toml"] = cases(a="true").replace("prompt", "promt")
    ran = run_pytest(write(files | {f"hooked/{name}": text for name, text in OBEDIENT.items()}))
    refused = {line.split()[1] for line in ran.stdout.splitlines() if line.startswith("ERROR ")}
    assert refused == set(files)
