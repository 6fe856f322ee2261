"""`hookproof conform`: selection, cells, implementations, and what it prints."""

import json
import os
import re
import shlex
import shutil
import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest

JSONL = ("--format", "jsonl")
ONE_CASE = ("-k", "formatter/hard-link", "--mode", "normal")
REFUSE = "echo 'it has NOT been rolled back' >&2; exit 2\n"


@pytest.mark.parametrize(("name", "size"), [("24", 24), ("33", 33), ("38", 38)])
def test_a_set_has_its_number_of_results(hookproof, name, size):
    ran = hookproof("conform", "--set", name, "--mode", "normal", *JSONL)
    summary = json.loads(ran.stdout.splitlines()[-1])
    assert (ran.returncode, len({case["id"] for case in ran.cases})) == (0, size)
    assert (
        summary.items() >= {"type": "summary", "passed": size, "failed": 0, "warned": 0, "skipped": 0}.items()
    )


@pytest.mark.parametrize(("shell", "unset"), [("dash", 2), ("bash", 127)])
def test_the_launch_matrix_has_its_totals(hookproof, shell, unset):
    ran = hookproof("conform", "--set", "launch", "--shell", shell, "--mode", "normal", *JSONL)
    outcomes = Counter(case["target"] if case["reached"] else "failed" for case in ran.cases)
    assert (ran.returncode, outcomes) == (0, {"probe": 23, "formatter": 31, "failed": 34})
    assert [case["exit_code"] for case in ran.cases if "required-variable" in case["id"]] == [unset] * 2
    assert [case["exit_code"] for case in ran.cases].count(None) == 6


def test_each_cell_reports_what_it_saw(hookproof):
    ran = hookproof(
        "conform", "--suite", "formatter", "-k", "formatter/hard-link", "--shell", "dash,bash", *JSONL
    )
    python = "{}.{}.{}".format(*sys.version_info)
    assert {tuple(case["cell"].values()) for case in ran.cases} == {
        (shell, mode, python, "local") for shell in ("dash", "bash") for mode in ("normal", "optimized")
    }


@pytest.mark.parametrize("flags", ["", " -I"])
def test_optimized_mode_reaches_the_hook(hookproof, write, flags):
    source = f"#!/usr/bin/python3{flags}\nimport sys\nprint('NOT been rolled back', file=sys.stderr)\n"
    hook = write({"format_json.py": source + "sys.exit(2 if __debug__ else 0)\n"}) / "format_json.py"
    ran = hookproof("conform", hook, "-k", "formatter/hard-link", *JSONL)
    assert {case["cell"]["mode"]: case["status"] for case in ran.cases} == {
        "normal": "pass",
        "optimized": "fail",
    }


def test_a_shell_that_is_not_the_one_asked_for_stops_the_run(hookproof, tmp_path):
    (tmp_path / "dash").symlink_to(shutil.which("bash"))
    ran = hookproof("conform", "--set", "24", "--shell", "dash", env={"PATH": f"{tmp_path}:/usr/bin:/bin"})
    assert ran.returncode == 2
    assert "should be dash" in ran.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--set", "24", "-k", "no-such-case"], "no case has"),
        (["--set", "24", "--python", "3.99"], "Python 3.99 is not installed"),
        (["--suite", "nonsense"], "no suite is named"),
        (["--suite", "gate", "--set", "24"], "the gate suite has no set 24"),
        (["missing.py", "--suite", "formatter"], "missing.py: No such file"),
        (["--set", "24", "--evidence", "/dev/null/e.zip"], "cannot write"),
    ],
)
def test_a_job_that_cannot_be_done_exits_2(hookproof, arguments, cause):
    ran = hookproof("conform", *arguments)
    assert (ran.returncode, ran.stdout) == (2, "")
    assert cause in ran.stderr


def test_a_missing_shell_is_an_error(hookproof, tmp_path):
    ran = hookproof("conform", "--set", "24", "--shell", "bash", env={"PATH": str(tmp_path)})
    assert ran.returncode == 2
    assert "bash is not installed" in ran.stderr


def test_a_missing_interpreter_is_reported_once(hookproof, write):
    ran = hookproof(
        "conform", write({"hook": "#!/usr/bin/env no-such-lua\n"}) / "hook", "--suite", "formatter"
    )
    assert ran.returncode == 2
    assert (ran.stdout + ran.stderr).count("no-such-lua") == 1


def test_a_cell_that_closes_leaves_the_other_cells_alone(hookproof, write):
    slow_dash = f'#!/bin/sh\nsleep 1\nexec {shutil.which("dash")} "$@"\n'
    folder = write({"hook": "#!/usr/bin/env no-such-lua\n", "bin/dash": slow_dash})
    flags = "--suite", "formatter", "--shell", "dash,bash", "--mode", "normal"
    ran = hookproof("conform", folder / "hook", *flags, env={"PATH": f"{folder}/bin:{os.environ['PATH']}"})
    assert ran.stderr.endswith("hookproof: no-such-lua is not installed, or not on the PATH\n")


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("hook.sh", REFUSE),
        ("hook.sh", f"#!/bin/bash\nonly=(in bash)\n{REFUSE}"),
        ("my hook's.sh", REFUSE),
        ("hook", f"#!/usr/bin/env -S bash -e\n{REFUSE}"),
        ("hook.pl", "print STDERR 'NOT been rolled back'; exit 2"),
    ],
)
def test_the_interpreter_follows_from_the_script(hookproof, write, name, source):
    assert (
        hookproof("conform", write({name: source}) / name, "--suite", "formatter", *ONE_CASE).returncode == 0
    )


def described(write, extra=""):
    command = ["bin/hook", "refuse"]
    return write(
        {
            "implementation.toml": f'files = ["lib"]\n[suites.formatter]\ncommand = {command}\n{extra}',
            "bin/hook": '#!/bin/sh\n. "$(dirname "$0")/../lib/$1.sh"\n',
            "lib/refuse.sh": REFUSE,
        }
    )


def test_an_implementation_may_have_several_files_and_arguments(hookproof, write):
    assert hookproof("conform", described(write), *ONE_CASE).returncode == 0


def test_a_known_failure_still_runs_and_must_still_fail(hookproof, write):
    folder = described(write, '[known_failures]\n"formatter/*" = "it only refuses"\n')
    ran = hookproof("conform", folder, "--set", "24", "--mode", "normal", *JSONL)
    statuses = {case["id"]: case["status"] for case in ran.cases}
    assert (ran.returncode, statuses["formatter/hard-link"]) == (1, "fail")
    assert set(statuses.values()) == {"fail", "xfail"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[suites.formatter]\ncomand = ["x"]\n', ":2: unknown key `comand`"),
        ('[suites.formatter]\ncommand = "sh hook.sh"\n', ":2: `command`: Expected `array`"),
        ('\n[suites.formater]\ncommand = ["hook.sh"]\n', ":2: no suite is named `formater`"),
        ('[suites.gate]\ncommand = ["sh", "gone.sh"]\n', ":2: no word of the command"),
        (
            'files = ["../up"]\n[suites.gate]\ncommand = ["hook.sh"]\n',
            ":1: `../up` is no file or folder below",
        ),
        ('[suites.gate]\ncommand = ["hook.sh"]\n[known_failures]\n"gate/typo" = "x"\n', "names no case"),
        ('[suites.gate]\ncommand = ["hook.sh"]\n[known_failures]\n"typo" = "x"\n', "names no case"),
        ("[suites\n", ":1: not valid TOML"),
        ("# café\n".encode("latin-1"), ":1: not UTF-8"),
    ],
)
def test_a_bad_implementation_file_gives_line_and_cause(hookproof, write, text, cause):
    ran = hookproof("conform", write({"implementation.toml": text, "hook.sh": REFUSE}))
    assert ran.returncode == 2
    assert "implementation.toml" in ran.stderr
    assert cause in ran.stderr


def test_an_implementation_file_may_have_crlf_and_a_byte_order_mark(hookproof, write):
    text = '\ufeff# café\r\n\r\n[suites.formatter]\r\ncommand = ["sh", "hook.sh"]\r\n'
    assert (
        hookproof("conform", write({"implementation.toml": text, "hook.sh": REFUSE}), *ONE_CASE).returncode
        == 0
    )


@pytest.fixture
def wide_indent(write):
    source = """import json, sys
path = json.load(sys.stdin)["tool_input"]["file_path"]
text = json.dumps(json.load(open(path)), indent=4, ensure_ascii=False)
open(path, "w").write(text + "\\n")
print("\\x1b[2J<b>]]>\\x00", file=sys.stderr)
"""
    return write({"format_json.py": source}) / "format_json.py"


def test_a_failure_teaches(hookproof, wide_indent, tmp_path):
    flags = ("--set", "24", "-x", "--keep")
    ran = hookproof("conform", wide_indent, *flags, env={"TMPDIR": str(tmp_path)})
    assert ran.returncode == 1
    assert ran.stdout.endswith("0 passed, 1 failed\n")
    assert re.search(r"MUST [\w.-]+: \w", ran.stdout)
    assert re.search(r'^ +-  ".*\n(.*\n)* +\+    "', ran.stdout, re.MULTILINE)
    assert "\x1b" not in ran.stdout
    assert list(Path(re.search("kept: (.*)", ran.stdout)[1]).glob("data/*.json"))
    again = hookproof(*shlex.split(re.search("rerun: hookproof (.*)", ran.stdout)[1]))
    assert again.stdout.endswith("0 passed, 1 failed\n")


def test_junit_is_xml_whatever_the_hook_prints(hookproof, wide_indent):
    ran = hookproof(
        "conform", wide_indent, "--set", "launch", "-k", "documented", "--mode", "normal", "--format", "junit"
    )
    root = ElementTree.fromstring(ran.stdout)
    assert (root.get("tests"), len(root.findall("*/testcase"))) == ("8", 8)
    assert int(root.get("failures")) == len(root.findall("*/testcase/failure")) > 0
    assert "<b>]]>" in root.find("*/testcase/failure").text


def test_every_help_has_an_example(hookproof):
    overview = hookproof("--help").stdout
    commands = re.findall(r"^  (\w+)  ", overview.partition("Commands:")[2], re.MULTILINE)
    assert {"conform", "verify", "check", "list", "fire", "test", "add"} <= set(commands)
    for command in commands:
        assert re.search(rf"Examples?:\s+hookproof {command}", hookproof(command, "--help").stdout), command
