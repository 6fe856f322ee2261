"""Matchers, `if` and answers, beyond the examples of the protocol suite."""

import json
import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hookproof.claude.protocol.conditions import holds
from hookproof.claude.protocol.events import EVENTS
from hookproof.claude.protocol.matchers import matches, regex_error
from hookproof.claude.protocol.outcome import combine, finished, interpret
from hookproof.claude.protocol.tools import TOOLS

quick = settings(max_examples=150, deadline=None, derandomize=True, database=None)
NAMES = st.sampled_from(sorted(TOOLS))
WORDS = st.lists(st.text('ab .*$;&|"\\', min_size=1, max_size=4), max_size=3)
SPECIFIC = st.dictionaries(
    st.sampled_from(["permissionDecision", "additionalContext", "decision", "updatedInput", "action"]),
    st.sampled_from(["deny", "allow", "decline", "", None, 1, [], {}, {"behavior": "deny"}]),
)


def call(tool, **given):
    return {"tool_name": tool, "tool_input": given, "cwd": "/p"}


@quick
@given(st.lists(NAMES, min_size=1), st.sampled_from(["|", ",", " | ", ", "]), NAMES)
def test_a_list_of_names_matches_exactly_those(names, separator, tool):
    assert matches(separator.join(names), tool) == (tool in names)
    assert matches(f"^({'|'.join(names)})$", tool) == (tool in names)


@quick
@given(st.text("Bash()[]{}?*+\\^$|<>=!,1\ud800", min_size=1, max_size=8), NAMES)
def test_an_invalid_matcher_matches_nothing(matcher, tool):
    assert not (matches(matcher, tool) and regex_error(matcher))


@quick
@given(WORDS, st.sampled_from(["{}", "true && {}", "{} | cat", "A=1 {}", "({})", "nice {} > out"]))
def test_a_bash_rule_finds_its_command_whatever_the_arguments(words, frame):
    line = frame.format(shlex.join(["git", *words]))
    assert holds("Bash(git *)", call("Bash", command=line), "/p", "/h")
    assert not holds("Bash(rm *)", call("Bash", command=line), "/p", "/h")


@quick
@given(st.text("ab/*?[]!\\.~-# ", max_size=8), st.text("ab/.", max_size=8))
def test_any_path_rule_gives_an_answer_and_only_for_its_tool(pattern, path):
    assert holds(f"Write({pattern})", call("Write", file_path=f"/p/{path}"), "/p", "/h") in (True, False)
    assert not holds(f"Edit({pattern})", call("Write", file_path=f"/p/{path}"), "/p", "/h")


@quick
@given(st.sampled_from(sorted(EVENTS)), st.sampled_from([0, 1, 2]), SPECIFIC)
def test_only_an_event_that_can_block_is_blocked(event, code, specific):
    output = json.dumps({"hookSpecificOutput": {"hookEventName": event, **specific}})
    verdict = interpret(event, finished(code, output, "why"))
    assert EVENTS[event].can_block or verdict.decision == "none"
    assert combine(event, [interpret(event, finished(0)), verdict]).decision == verdict.decision
    if code == 2 and EVENTS[event].blocking:
        assert verdict.decision == "block"


@pytest.mark.parametrize(
    ("event", "ended", "kind"),
    [
        ("PreToolUse", finished(0, 'log\n{"decision": "block"}'), "text-around-json"),
        ("PreToolUse", finished(0, '{"a":}'), "invalid-json"),
        ("PreToolUse", finished(0, '{"decision": "deny"}'), "invalid-output"),
        ("PreToolUse", finished(0, '{"permissionDecision": "deny"}'), "misplaced-field"),
        ("PreToolUse", finished(0, '{"verdict": "deny"}'), "unread-field"),
        ("PreToolUse", finished(0, "", '{"decision": "block"}'), "json-on-stderr"),
        ("PreToolUse", finished(2, "no"), "reason-on-stdout"),
        ("PreToolUse", finished(1, "", "no"), "exit-code"),
        ("PostToolUse", finished(0, "3 errors"), "unseen-stdout"),
        ("SessionStart", finished(2, "", "no"), "cannot-block"),
    ],
)
def test_an_ignored_answer_says_why(event, ended, kind):
    assert interpret(event, ended).notes[0].kind == kind
