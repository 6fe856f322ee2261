"""Each rule finds its examples in rules/ID.toml, and is quiet on their repairs and on its look-alikes."""

import json

import pytest
from click.testing import CliRunner
from conftest import nobodys_setup
from rule_examples import CHAPTERS, FOLDER, PAGE, page, tables

from hookproof.check.rulebook import RULES
from hookproof.cli.check import command as check

RULE_IDS = [rule.id for rules in CHAPTERS.values() for rule in rules]
COSTLY_WARNINGS = ("guard-hole", "guard-overblock")  # they take most of a guard's launches


def each(kind):
    found = [(name, table) for name in RULE_IDS for table in tables(name, kind)]
    return pytest.mark.parametrize(
        ("rule", kind), found, ids=[f"{name}: {one['about']}" for name, one in found]
    )


@pytest.fixture
def findings(hookproof, tmp_path, request):
    """The rule and severity of each. `check` runs in this process, since it has hundreds of examples."""

    def find(rule, folder, user=False, claude=False):
        if claude:
            ran = hookproof("test", folder, "--format", "json", "--claude", request.getfixturevalue("claude"))
        elif rule in RULES:
            arguments = [str(folder), "--format", "json", *(["--user"] if user else [])]
            ran = CliRunner().invoke(check, arguments, env=nobodys_setup(tmp_path), catch_exceptions=False)
        else:
            spared = [f"--ignore={name}" for name in COSTLY_WARNINGS if name != rule]
            ran = hookproof("test", folder, "--format", "json", *spared)
        assert ran.stdout, ran.stderr
        return {(one["rule"], one["severity"]) for one in json.loads(ran.stdout)["findings"]}

    return find


def complaints(rule, found):
    """What a hook that works must not get."""
    return {(name, severity) for name, severity in found if name == rule or severity == "error"}


def test_every_rule_has_an_example():
    assert [name for name in RULE_IDS if not tables(name, "example")] == []
    assert {file.stem for file in FOLDER.iterdir()} <= set(RULE_IDS)


@each("example")
def test_an_example_is_found_and_its_repair_is_not(findings, write, rule, example):
    broken = write(example["broken"], "broken")
    for name in example.get("not_executable", ()):
        (broken / name).chmod(0o644)
    found = findings(rule, broken, example.get("user"), example.get("claude"))
    assert rule in {name for name, _ in found}
    if example.get("severity") == "error":
        assert (rule, "error") in found
    elif example.get("severity") == "warning":
        assert {severity for _, severity in found} == {"warning"}
    repaired = write(example["broken"] | example["repaired"], "repaired")
    assert not complaints(rule, findings(rule, repaired, example.get("user"), example.get("claude")))


@each("lookalike")
def test_a_lookalike_is_left_alone(findings, write, rule, lookalike):
    assert not complaints(rule, findings(rule, write(lookalike["files"])))


def test_the_rules_page_is_current():
    assert PAGE.read_text() == page(), "run conformance/tests/rule_examples.py"


def test_the_command_lists_every_rule(hookproof):
    lines = hookproof("check", "--rules").stdout.splitlines()
    assert [line for line in lines if not line.startswith(" ")] == RULE_IDS
