"""Plugins, marketplaces and skills load as in the real Claude Code, which has the last word."""

import json

import loading_inputs
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hookproof.claude.protocol.component_hooks import read_front_matter
from hookproof.claude.protocol.sources import Source

MANIFEST = ".claude-plugin/plugin.json"
CALL = ("--tool", "Bash", "--input", '{"command": "ls"}', "--format", "json")
GUARD = {"PreToolUse": [{"hooks": [{"type": "command", "command": "echo no >&2; exit 2"}]}]}
# Two things that the simulator does not know: what a language looks like, and the servers of an IDE.
ONLY_THE_CLI_REFUSES = {"experimental": {"syntaxHighlighting": {"hljsLanguages": [3]}}}
ONLY_THE_CLI_LOADS = {"mcpServers": {"a": {"type": "sse-ide", "url": "http://127.0.0.1:9", "ideName": "a"}}}


def plugin(folder=".", name="kit", **keys):
    return {
        f"{folder}/{MANIFEST}": json.dumps({"name": name, **keys}),
        f"{folder}/hooks/hooks.json": json.dumps({"hooks": GUARD}),
    }


def marketplace(*names):
    entries = [{"name": name, "source": f"./{name}"} for name in names]
    listing = {"name": "acme", "owner": {"name": "Acme"}, "plugins": entries}
    return {".claude-plugin/marketplace.json": json.dumps(listing)}


def report_of(hookproof, *arguments):
    return json.loads(hookproof(*arguments).stdout)


def rules_in(report):
    return [(one["rule"], one["file"]) for one in report["findings"]]


@pytest.mark.parametrize("kind", loading_inputs.KINDS)
def test_the_simulator_and_the_real_cli_load_the_same_of_made_up_inputs(claude, kind):
    differing, ran = loading_inputs.compared(kind, 1, claude, count=40)
    assert differing == {}
    assert 8 <= len(ran) <= 32


def test_fire_gives_the_real_clis_reason_for_refusing_a_plugin(hookproof, write, claude):
    folder = write(plugin(**ONLY_THE_CLI_REFUSES))
    assert report_of(hookproof, "fire", folder, *CALL)["decision"] == "block"
    report = report_of(hookproof, "fire", folder, *CALL, "--claude", claude)
    assert (report["decision"], report["handlers"]) == ("none", [])
    assert [one["file"] for one in report["problems"]] == [MANIFEST]
    assert "hljsLanguages" in report["missed"][0]["why"]


def test_fire_names_the_handler_of_a_plugin_that_only_the_real_cli_loads(hookproof, write, claude):
    folder = write(plugin(**ONLY_THE_CLI_LOADS))
    assert report_of(hookproof, "fire", folder, *CALL)["decision"] == "none"
    report = report_of(hookproof, "fire", folder, *CALL, "--claude", claude)
    assert (report["decision"], report["problems"], report["missed"]) == ("block", [], [])
    assert [one["file"] for one in report["handlers"]] == ["hooks/hooks.json"]


def test_the_real_cli_corrects_the_findings_on_a_marketplace_both_ways(hookproof, write, claude):
    plugins = plugin("a", "a", **ONLY_THE_CLI_REFUSES) | plugin("b", "b", **ONLY_THE_CLI_LOADS)
    tested = ("test", write(marketplace("a", "b") | plugins), "-k", "check", "--format", "json")
    assert rules_in(report_of(hookproof, *tested)) == [("invalid-manifest", f"b/{MANIFEST}")]
    report = report_of(hookproof, *tested, "--claude", claude)
    assert rules_in(report) == [("refused-plugin", f"a/{MANIFEST}")]
    assert ["does not load" in one["why_not"] for one in report["handlers"]] == [True, False]


def test_a_plugin_that_starts_disabled_is_still_checked_and_a_case_can_enable_it(hookproof, write):
    case = """[[case]]
id = "guard"
tool = "Bash"
[case.each]
off.expect.decision = "none"
on = { session.settings.user.enabledPlugins."kit@inline" = true, expect.decision = "block" }
"""
    start = {"SessionStart": [{"hooks": [{"type": "command", "command": '"${CLAUDE_PLUGIN_ROOT}"/gone.sh'}]}]}
    folder = write(plugin(defaultEnabled=False, hooks=start) | {"hook-tests/own.toml": case})
    found = rules_in(report_of(hookproof, "check", folder, "--format", "json"))
    assert sorted(found) == [("missing-script", MANIFEST), ("plugin-disabled", MANIFEST)]
    assert "2 passed, 0 failed" in hookproof("test", folder, "-k", "own/").stdout


def test_a_plugin_gets_its_dependencies_from_the_marketplace_above_it(hookproof, write):
    root = write(marketplace("a", "b") | plugin("a", "a", dependencies=["b", "c"]) | plugin("b", "b"))
    (finding,) = report_of(hookproof, "check", root / "a", "--format", "json")["findings"]
    assert finding["message"].startswith("dependencies[1]: it needs the plugin `c`")


def test_a_prompt_invokes_a_skill_and_its_guard(hookproof, write, claude):
    folder = write({".claude/skills/ship/SKILL.md": f"---\nhooks: {json.dumps(GUARD)}\n---\nShip."})
    assert report_of(hookproof, "fire", folder, *CALL)["decision"] == "none"
    for flags in ((), ("--claude", claude)):
        report = report_of(hookproof, "fire", folder, *CALL, "--prompt", "/ship now", *flags)
        assert [(one["layer"], one["state"]) for one in report["handlers"]] == [("skill", "block")]


def test_links_among_the_commands_are_followed_but_not_in_a_circle(hookproof, write):
    root = write({"shared/ship.md": f"---\nhooks: {json.dumps(GUARD)}\n---\n", ".claude/commands/a.md": "A."})
    for name, target in {"team": "../../shared", "here": ".", "loop": "loop"}.items():
        (root / ".claude/commands" / name).symlink_to(target)
    report = report_of(hookproof, "list", root, "--format", "json")
    assert [one["file"] for one in report["handlers"]] == [".claude/commands/team/ship.md"]


PIECES = [
    *loading_inputs.WORDS,
    "\n",
    "\r\n",
    "\n  ",
    ": ",
    "hooks:",
    "- ",
    "&a ",
    "*a",
    "!!str ",
    "\x85",
    "\0",
]


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_whatever_precedes_it_a_guard_in_front_matter_runs_or_has_a_cause(before):
    block = "hooks:\n  PreToolUse:\n    - hooks:\n        - type: command\n          command: 'true'\n"
    text = f"---\ndescription: a{before}\n{block}---\n"
    found = read_front_matter(Source("skill", "SKILL.md", text))
    assert found.handlers or found.load_failures or "\n---" in before
    assert all(one.dead in found.load_failures for one in found.handlers if one.dead)
    assert all(1 <= one.line <= text.count("\n") for one in (*found.handlers, *found.load_failures))
