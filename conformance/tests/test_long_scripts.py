"""A long script gets few events until it shows an interest, and its faults are found all the same."""

import json
import re

import pytest
from test_guards import ALLOW, PERL, READ, group, project, script

# Strings of every shape come before the one that matters, as they do in a plugin of some size.
KEYS = [f"{start}{number}" for number in range(300) for start in ("option_", "stage ")]
PADDING = "my @keys = (\n" + "".join(f"  '{key}', '{key}.state',\n" for key in KEYS) + ");\n"
EVERY_TOOL = group("*")


@pytest.fixture
def tested(hookproof, write):
    def run(text, *groups, event="PreToolUse", style="json"):
        files = project(text, *groups)
        files[".claude/settings.json"] = files[".claude/settings.json"].replace("PreToolUse", event)
        ran = hookproof("test", write(files), "--format", style)
        return {one["rule"] for one in json.loads(ran.stdout)["findings"]} if style == "json" else ran.stdout

    return run


def test_one_that_stops_nothing_is_soon_given_up(tested):
    """Its comments name every common call."""
    comments = "# git push force main reset hard clean docker kubectl delete npm publish env key secrets\n"
    report = tested(PADDING + comments + script("$ENV{NEVER}"), EVERY_TOOL, style="text")
    assert 10 < int(re.search(r"(\d+) events", report)[1]) < 60


@pytest.mark.parametrize(
    "condition",
    [
        'index($command, "kubectl drain") == 0',
        "$command =~ /^helm +uninstall/",
        "$command =~ /^rm -rf /",
        "index($command, q(crontab)) >= 0",
        'substr($path, -4) eq ".pem"',
        'index($path, "/generated/") > 0',
        'index($path, "/opt") == 0',
    ],
)
def test_the_fault_of_a_long_guard_is_found(tested, condition):
    assert {"guard-hole", "guard-overblock"} & tested(PADDING + script(condition), group("Bash|Write"))


def test_a_long_guard_that_minds_only_the_main_branch_is_found(tested):
    condition = 'index($command, "git commit") == 0 and `git branch --show-current 2>/dev/null` =~ /main/'
    assert "guard-hole" in tested(PADDING + script(condition))


def test_a_long_approver_is_found(tested):
    approval = f"{READ}print q({ALLOW}) if index($command, 'terraform fmt') == 0;\n"
    assert "allow-too-wide" in tested(PADDING + approval)


def test_once_it_shows_an_interest_it_gets_its_words_one_by_one(tested):
    answers = """
        if ($event =~ /deploy/) { print STDERR "Not today.\\n"; exit 2 }
        if ($event =~ /rollback/) { print '{"decision": "deny", "reason": "Ask first."}' }
    """
    found = tested(READ + answers + PADDING, group("", PERL), event="UserPromptSubmit")
    assert "trial-ignored-output" in found


@pytest.mark.parametrize(("matcher", "name"), [("*", "mcp__shop__refund"), ("mcp__shop__.*", "refund")])
def test_a_long_guard_gets_the_servers_tools_that_it_names(tested, matcher, name):
    guard = f"my $name = '{name}';\nif (index(field(q(tool_name)), $name) >= 0) {{ exit 2 }}\n"
    assert "; a block was reached" in tested(READ + guard + PADDING, group(matcher), style="text")


def test_a_file_that_its_pattern_names_is_tried(tested):
    remark = 'print STDERR "Put notes in docs/ instead.\\n" if $path =~ /(SCRATCH|DRAFT)\\.md$/;\n'
    assert "trial-unheard" in tested(READ + remark + PADDING, group("Write"))


def test_a_long_guard_that_reads_a_wrong_field_is_found(tested):
    guard = 'if ($ENV{CLAUDE_TOOL_INPUT} =~ /launch rocket/) { print STDERR "No.\\n"; exit 2 }\n'
    assert "trial-wrong-input" in tested(guard + PADDING, EVERY_TOOL)
