"""What a newcomer gets wrong first is answered with what to do instead."""

import json

import pytest
from conftest import nobodys_setup

HOOKS = {"PreToolUse": [{"hooks": [{"type": "command", "command": "exit 2"}]}]}
PROJECT = {".claude/settings.json": json.dumps({"hooks": HOOKS})}
CASE = '[[case]]\nid = "a"\ntool = "Bash"\nexpect.decision = "deny"\n'


@pytest.mark.parametrize("command", ["check", "list", "test", "replay"])
@pytest.mark.parametrize("path", [".claude", ".claude/settings.json"])
def test_a_part_of_a_project_is_not_judged_as_one(hookproof, write, command, path):
    project = write(PROJECT)
    ran = hookproof(command, project / path, cwd=project.parent)
    assert (ran.returncode, ran.stdout) == (2, "")
    assert ran.stderr.endswith(f"name the one that holds .claude: {project.name}\n")


def test_the_users_own_folder_leads_to_the_flag(hookproof, write):
    home = write(PROJECT)
    ran = hookproof("check", home / ".claude", env=nobodys_setup(home))
    assert ran.returncode == 2
    assert "give --user" in ran.stderr


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("hook-tests/a.toml", CASE, ["block", "ask", "allow", "none"]),
        (".hookproof.toml", 'platforms = ["Linux"]', ["linux", "macos"]),
        (".hookproof.toml", 'severity.exit-code = "ERROR"', ["error", "warning"]),
    ],
)
def test_a_wrong_word_is_answered_with_the_right_ones(hookproof, write, name, text, words):
    ran = hookproof("test", write({**PROJECT, name: text}))
    assert ran.returncode == 2
    assert sorted(ran.stderr.strip().partition("its words are ")[2].split(", ")) == sorted(words)


def test_a_path_that_no_file_can_have_is_a_missing_one(hookproof, write):
    manifest = json.dumps({"name": "kit", "skills": ["./\ud800"]})
    plugin = write({".claude-plugin/plugin.json": manifest, "hooks/hooks.json": json.dumps({"hooks": HOOKS})})
    assert "1 handler, 0 dead" in hookproof("list", plugin).stdout


def test_a_mistyped_command_is_answered_with_the_nearest(hookproof):
    assert "Did you mean 'replay'?" in hookproof("repaly").stderr


def test_the_overview_cuts_off_no_sentence(hookproof):
    assert "..." not in hookproof("--help", env={"COLUMNS": "80"}).stdout.partition("Commands:")[2]
