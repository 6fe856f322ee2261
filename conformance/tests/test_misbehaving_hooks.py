"""A hook that hangs, floods or forks costs one case, and leaves nothing behind."""

import os
import resource
import signal
import subprocess
import time
import uuid
from pathlib import Path

import pytest
from conftest import COMMAND, processes_named

ONE_CASE = ("--suite", "formatter", "-k", "formatter/hard-link", "--mode", "normal")
REFUSE = "echo 'it has NOT been rolled back' >&2; exit 2"


@pytest.fixture
def script(write):
    return lambda body: write({"hook.sh": f"#!/bin/bash\n{body}\n"}) / "hook.sh"


def test_all_three_streams_are_sockets(hookproof, script):
    hook = script(f"for n in 0 1 2; do [ -S /proc/$$/fd/$n ] || exit 9; done; {REFUSE}")
    assert hookproof("conform", hook, *ONE_CASE).returncode == 0


def test_the_callers_secrets_and_home_stay_out(hookproof, script):
    hook = script(f'[ -z "$TOKEN" ] && [ "$HOME" != "{Path.home()}" ] || exit 9; {REFUSE}')
    assert hookproof("conform", hook, *ONE_CASE, env={"TOKEN": "secret"}).returncode == 0


def test_a_hang_fails_one_case_and_the_run_goes_on(hookproof, write, repository):
    reference = (repository / "reference/format_json.py").read_text()
    hanging = "import os, stat, time\nfor f, _, names in os.walk('.'):\n" + (
        "    if any(stat.S_ISFIFO(os.lstat(f + '/' + name).st_mode) for name in names): time.sleep(60)\n"
    )
    folder = write({"format_json.py": f"{hanging}exec(compile({reference!r}, __file__, 'exec'))\n"})
    flags = ("--set", "24", "--mode", "normal", "--timeout", "3", "--format", "jsonl")
    ran = hookproof("conform", folder / "format_json.py", *flags)
    (failed,) = [case for case in ran.cases if case["status"] != "pass"]
    assert (ran.returncode, len(ran.cases)) == (1, 24)
    assert "hung" in failed["mismatches"][0]["observed"]


def test_a_hook_that_always_hangs_is_reported_once(hookproof, script):
    ran = hookproof("conform", script("sleep 60"), "--set", "24", "--mode", "normal", "--timeout", "0.5")
    assert ran.returncode == 1
    assert ran.stdout.count("FAIL") == 1
    assert "23 more cases" in ran.stdout


@pytest.mark.parametrize("flood", ["yes", "yes >&2"])
def test_a_flood_fails_the_case_in_bounded_memory(hookproof, script, flood):
    def limit_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (400 << 20, 400 << 20))

    ran = hookproof("conform", script(flood), *ONE_CASE, preexec_fn=limit_memory)
    assert ran.returncode == 1
    assert "flooded" in ran.stdout


@pytest.mark.parametrize("detach", ["", "setsid", "setsid env -i"])
def test_forking_is_no_fault_and_no_child_survives(hookproof, script, sandbox, detach):
    name = f"stray-{uuid.uuid4()}"
    hook = script(f"{detach} /bin/bash -c 'exec -a {name} /bin/sleep 600' &\nsleep 0.1; {REFUSE}")
    assert hookproof("conform", hook, *ONE_CASE, under=sandbox.under).returncode == 0
    assert processes_named(name) == []


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_cleans_up_and_writes_no_evidence(script, tmp_path, stop):
    name, scratch = f"stray-{uuid.uuid4()}", tmp_path / "scratch"
    scratch.mkdir()
    running = subprocess.Popen(
        [
            COMMAND,
            "conform",
            script(f"exec -a {name} sleep 600"),
            "--set",
            "24",
            "--evidence",
            scratch / "e.zip",
        ],
        env={**os.environ, "TMPDIR": str(scratch)},
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not processes_named(name):
        assert running.poll() is None
        time.sleep(0.05)
    running.send_signal(stop)
    assert b"Traceback" not in running.communicate(timeout=60)[1]
    assert running.returncode == 130
    assert processes_named(name) == []
    assert list(scratch.iterdir()) == []


def test_a_tree_that_the_hook_locked_is_still_removed(hookproof, script, tmp_path):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    hook = script("mkdir -p a/b; touch a/b/c; chmod 0 a/b a")
    assert hookproof("conform", hook, *ONE_CASE, env={"TMPDIR": str(scratch)}).returncode == 1
    assert list(scratch.iterdir()) == []


@pytest.mark.parametrize("litter", ["touch backup", 'touch "$HOME/log"', "mktemp >/dev/null", "touch data/*"])
def test_any_change_to_the_tree_is_seen(hookproof, script, litter):
    assert hookproof("conform", script(f"{litter}; {REFUSE}"), *ONE_CASE).returncode == 1
