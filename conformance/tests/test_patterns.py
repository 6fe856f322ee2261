"""A pattern that backtracks ends the run with a message, and never hangs it."""

import json
import os
import re
import signal
import subprocess

import pytest
from conftest import COMMAND
from hypothesis import given, settings
from hypothesis import strategies as st

from hookproof.util.patterns import search

BAD_MATCHER = "^(.*.*.*)*(.*)*!$"
LONG_CALL = ["--tool", "mcp__" + "a" * 40 + "__b"]


def project(write, matcher="", command="echo " + "a" * 50, more=None, **keys):
    group = {"matcher": matcher, "hooks": [{"type": "command", "command": command, **keys}]}
    return write({".claude/settings.json": json.dumps({"hooks": {"PreToolUse": [group]}}), **(more or {})})


def case(pattern):
    return {"hook-tests/own.toml": f'[[case]]\nid = "x"\ntool = "Bash"\nexpect.stdout.matches = "{pattern}"'}


@pytest.mark.parametrize("command", [["check"], ["list"], ["test"], ["fire", *LONG_CALL]])
def test_a_matcher(hookproof, write, command):
    done = hookproof(*command, cwd=project(write, BAD_MATCHER))
    assert done.returncode == 2
    assert f"matcher `{BAD_MATCHER}` backtracks" in done.stderr


def test_an_if_with_many_wildcards(hookproof, write):
    folder = project(write, **{"if": f"Read(src/{'*a' * 20}*b)"})
    done = hookproof("fire", folder, "--tool=Read", "--input", json.dumps({"file_path": "src/" + "a" * 80}))
    assert done.returncode == 2
    assert "the `if` with `src/*a*a" in done.stderr


def test_a_pattern_in_a_case(hookproof, write):
    done = hookproof("test", "-k", "own", cwd=project(write, more=case("(a+)+b")))
    assert done.returncode == 2
    assert "`(a+)+b` backtracks" in done.stderr


# The helper says when it starts to search, and gets a minute, so that the signal cannot come too late.
PATIENT_HELPER = f"""
import signal, sys

def setitimer(which, seconds, real=signal.setitimer):
    print("searching", file=sys.stderr, flush=True)
    real(which, 60 * seconds)

if {search.__module__!r} in sys.orig_argv:
    signal.setitimer = setitimer
"""


def test_sigterm_is_obeyed_during_a_search(write):
    command = [COMMAND, "check", project(write, BAD_MATCHER)]
    env = os.environ | {"PYTHONPATH": str(write({"sitecustomize.py": PATIENT_HELPER}, "site"))}
    with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as running:
        assert running.stderr.readline() == "searching\n"
        running.send_signal(signal.SIGTERM)
        running.communicate(timeout=30)  # the helper holds stderr too, so it must have ended
    assert running.returncode == 130


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.sampled_from(["(ab)+$", "^(a|\n)*é", "a.b", "(b\udcff)+"]), st.text(st.sampled_from("ab\né\udcff")))
def test_the_helper_agrees_with_a_plain_search(pattern, text):
    assert search(pattern, text, "python", "it") == bool(re.search(pattern, text))
