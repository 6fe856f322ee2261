"""Properties of the guard's shell reader. The commands are only ever data: nothing here runs them."""

import json
import shlex
import sys
import types

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hookproof.suites.suite import shipped_suite
from hookproof.util.paths import REFERENCE

SOURCE = REFERENCE / "bash_guard.py"
guard = types.ModuleType("bash_guard")
guard.__file__ = str(SOURCE)
exec(compile(SOURCE.read_bytes(), SOURCE, "exec"), guard.__dict__)

HARMFUL = [
    step.input["command"]
    for case in shipped_suite("guard").cases()
    for step in case.steps
    if step.expect[0].decision == ["block", "ask"]
    and not (step.files or step.env or step.fields)
    and step.input
    if not any(name in step.input["command"] for name in ("<root>", "<home>"))
]
PIECES = [
    "$'",
    *"\n\t \0\1\2\3\4\5\6é\ud800'\"`\\;&|<>(){},[]*~#=!-$/",
    *shlex.split("$( $(( ${ ${a:- << <<- <<< <( >& 2> ;; && [[ ]] (( )) =( a= $a EOF -c -rf -i -I -- .."),
    *(f" {word} " for word in shlex.split("if then else fi for in do done case esac function time")),
    *(f"{word} " for word in guard.PROGRAMS),
    *(f"{word} " for word in shlex.split("echo printf ls cat dirname -exec -name -maxdepth -prune drop -D")),
]
noise = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=400)

RUNS = [
    lambda line: f"sh -c {shlex.quote(line)}",
    lambda line: f"eval {shlex.quote(line)}",
    lambda line: f"sudo env A=1 bash -ec {shlex.quote(line)}",
    lambda line: f"( {line}\n)",
    lambda line: f'echo "$( {line}\n)"',
    lambda line: f"if true; then {line}\nfi",
    lambda line: f"case a in a) {line}\n;; esac",
    lambda line: f"bash <<'END{len(line)}'\n{line}\nEND{len(line)}",
]
MENTIONS = [
    lambda line: f"echo {shlex.quote(line)}",
    lambda line: 'git commit -m "' + "".join("\\" * (char in '\\"$`') + char for char in line) + '"',
    lambda line: "echo " + "".join(f"\\{char}" for char in line),
    lambda line: f"cat <<'END{len(line)}'\n{line}\nEND{len(line)}",
    lambda line: "# " + line.replace("\n", "\n# "),
]


@pytest.fixture(scope="module", autouse=True)
def project(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    (home / "app").mkdir()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(home))
        patch.setenv("CLAUDE_PROJECT_DIR", str(home / "app"))
        patch.chdir(home / "app")
        yield


def stops(command):
    event = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": command}}
    try:
        return bool(guard.judge(json.dumps(event).encode()))
    except guard.BlockedError:
        return True


def wrapped(line, wrappers):
    for wrap in wrappers:
        line = wrap(line)
    return line


@seeded
@given(noise)
def test_no_text_makes_it_fail_or_miss_an_earlier_command(text):
    stops(text)
    assert stops(f"git reset --hard\n{text}")


@seeded
@given(st.sampled_from(HARMFUL), st.lists(st.sampled_from(RUNS), max_size=3))
def test_what_is_run_is_stopped_at_any_depth(line, wrappers):
    assert stops(wrapped(line, wrappers))


@seeded
@given(
    st.sampled_from(HARMFUL) | noise, st.sampled_from(MENTIONS), st.lists(st.sampled_from(RUNS), max_size=2)
)
def test_what_is_only_mentioned_passes_and_hides_nothing(line, mention, wrappers):
    harmless = wrapped(mention(line), wrappers)
    assert not stops(harmless)
    assert stops(f"{harmless}\ngit reset --hard")


@pytest.mark.parametrize(
    "piece",
    ["a ", "a;", "a | ", "'a' ", "$a", '"$(a)" ', "a=1 ", "cat <<a\na\n", "<<a ", "{a,b} ", "rm -r a ", "\\"],
)
def test_work_grows_with_the_length(piece):
    def calls(times):
        made = []
        sys.setprofile(lambda *_: made.append(None))
        try:
            stops(piece * times)
        finally:
            sys.setprofile(None)
        return len(made)

    assert calls(800) < 4.2 * calls(200)


def test_the_suite_has_300_commands_and_two_in_five_are_harmless():
    steps = [step for case in shipped_suite("guard").cases() for step in case.steps if step.input]
    harmless = [step for step in steps if step.expect[0].decision == ["none", "allow"]]
    assert len(steps) >= 300
    assert len(harmless) >= len(steps) * 2 / 5


def test_only_the_live_cases_may_reach_the_real_cli():
    allowed = [case.id for case in shipped_suite("guard").cases() if not case.not_on_claude]
    assert allowed
    assert all(name.startswith("guard/live-") for name in allowed)
