"""--user: the user's settings, managed policy and enabled plugins, and a session in a subfolder."""

import json
import subprocess
import sys
import zipfile

import pytest
from conftest import git, nobodys_setup, snapshot

CALL = ("--tool", "Bash", "--input", '{"command": "npm publish"}')
POLICY = """echo '{"systemMessage": "policy"}'"""
CACHE = ".claude/plugins/cache/shop/kit/1.0.0"
SECRET, OPTION = "hunter2-of-the-user", "swordfish-of-the-plugin"


def hooks(command, **keys):
    handler = {"type": "command", "command": command}
    return json.dumps({"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [handler]}]}, **keys})


def plugin(folder, name, script):
    option = {"type": "string", "title": "Token", "description": "Of the registry"}
    return {
        f"{folder}/.claude-plugin/plugin.json": json.dumps({"name": name, "userConfig": {"token": option}}),
        f"{folder}/hooks/hooks.json": hooks('sh "${CLAUDE_PLUGIN_ROOT}/hook.sh"'),
        f"{folder}/hook.sh": script,
    }


def marketplace(folder, name, listed):
    listing = {"name": name, "owner": {"name": "o"}, "plugins": [{"name": listed, "source": f"./{listed}"}]}
    return {f"{folder}/.claude-plugin/marketplace.json": json.dumps(listing)}


def guard(word, more=""):
    return f"{more}\nif grep -q 'npm publish'; then echo \"{word}\" >&2; exit 2; fi\n"


class Machine:
    """A home folder with one hook from each kind of place, a policy, and a project."""

    def __init__(self, write, tmp_path):
        home = self.home = tmp_path / "home"
        known = {
            "shop": ({"source": "github", "repo": "a/b"}, f"{home}/.claude/plugins/marketplaces/shop"),
            "dev": ({"source": "directory", "path": f"{home}/dev"}, f"{home}/dev"),
        }
        known = {
            name: {"source": source, "installLocation": place, "lastUpdated": "2026-01-01T00:00:00Z"}
            for name, (source, place) in known.items()
        }
        installed = {"kit@shop": [{"scope": "user", "installPath": f"{home}/{CACHE}"}]}
        user_settings = hooks(
            f"sh {home}/.claude/hooks/mine.sh",
            env={"NPM_TOKEN": SECRET},
            enabledPlugins={"kit@shop": True, "draft@dev": True, "gone@shop": True},
            pluginConfigs={"kit@shop": {"options": {"token": OPTION}}},
        )
        writes = 'echo x >"$(dirname "$0")/log"; echo x >"${CLAUDE_PLUGIN_DATA:-$HOME/.claude}/state"'
        write(
            {
                ".claude/settings.json": user_settings,
                ".claude/.credentials.json": "{}",
                ".claude/hooks/mine.sh": guard("mine $NPM_TOKEN $(ls -A ~/.claude | grep cred)", writes),
                ".claude/plugins/known_marketplaces.json": json.dumps(known),
                ".claude/plugins/installed_plugins.json": json.dumps({"version": 2, "plugins": installed}),
                **marketplace(".claude/plugins/marketplaces/shop", "shop", "kit"),
                **plugin(CACHE, "kit", guard("kit $CLAUDE_PLUGIN_OPTION_TOKEN", writes)),
                **marketplace("dev", "dev", "draft"),
                **plugin("dev/draft", "draft", guard("draft", writes)),
                **plugin(".claude/skills/helper", "helper", guard("helper", writes)),
            },
            "home",
        )
        self.policy = write({"managed-settings.d/10-release.json": hooks(POLICY)}, "policy")
        self.no_policy = write({"README": ""}, "no-policy")
        self.project = write({".claude/settings.json": hooks(guard("project"))})
        self.env = nobodys_setup(home) | {"HOOKPROOF_MANAGED_DIR": str(self.policy)}


@pytest.fixture
def machine(write, tmp_path):
    return Machine(write, tmp_path)


def as_json(hookproof, *arguments, **options):
    ran = hookproof(*arguments, "--format", "json", **options)
    assert ran.returncode == 0, ran.stderr + ran.stdout
    return json.loads(ran.stdout)


def words(handler):
    return (handler["stderr"] or json.loads(handler["stdout"])["systemMessage"]).split()


def first_words(report):
    return sorted(words(handler)[0] for handler in report["handlers"])


def test_list_shows_the_whole_set_only_when_asked(hookproof, machine):
    plain = as_json(hookproof, "list", machine.project, env=machine.env)
    assert [one["layer"] for one in plain["handlers"]] == ["project"]
    whole = as_json(hookproof, "list", machine.project, "--user", env=machine.env)
    assert [(one["plugin"] or one["layer"], one["state"]) for one in whole["handlers"]] == [
        (owner, "live")
        for owner in ("user", "project", "managed", "kit@shop", "draft@dev", "helper@skills-dir")
    ]
    assert [one["id"] for one in whole["plugins"] if not one["loaded"]] == ["gone@shop"]


def test_every_layer_runs_in_the_sandbox_and_shows_no_secret(hookproof, machine, sandbox):
    before = snapshot(machine.home)
    report = as_json(
        hookproof, "fire", machine.project, "--user", *CALL, env=machine.env, under=sandbox.under
    )
    assert first_words(report) == ["draft", "helper", "kit", "mine", "policy", "project"]
    assert (report["refused"], snapshot(machine.home)) == ([], before)
    assert {"<home>/.claude/hooks/log", f"<home>/{CACHE}/log"} <= report["changes"].keys()
    assert "<home>/.claude/plugins/data/kit-shop/state" in report["changes"]
    said = {words(one)[0]: words(one)[1:] for one in report["handlers"]}
    assert len(said["mine"]) == len(said["kit"]) == 1  # each got its secret, and no credential file
    assert SECRET not in str(report)
    assert OPTION not in str(report)


def test_the_real_cli_runs_the_same_hooks(hookproof, machine, claude):
    arguments = ("fire", machine.project, "--user", *CALL, "--claude", claude)
    refused = hookproof(*arguments, env=machine.env)
    assert refused.returncode == 2
    assert "would not find the policy" in refused.stderr
    before = snapshot(machine.home)
    report = as_json(
        hookproof, *arguments, env=machine.env | {"HOOKPROOF_MANAGED_DIR": str(machine.no_policy)}
    )
    assert first_words(report) == ["draft", "helper", "kit", "mine", "project"]
    assert (report["refused"], snapshot(machine.home)) == ([], before)


def test_the_real_cli_gets_the_policy_in_a_container(hookproof, machine, claude, engine):
    arguments = ("fire", machine.project, "--user", *CALL, "--claude", claude, "--containers")
    report = as_json(hookproof, *arguments, env=machine.env)
    assert first_words(report) == ["draft", "helper", "kit", "mine", "policy", "project"]
    (machine.policy / "managed-settings.d/10-release.json").write_text(hooks(guard("policy")))
    assert as_json(hookproof, *arguments, env=machine.env)["model_sees"].strip() == "policy"


def test_in_the_home_folder_a_hook_runs_once(hookproof, machine, write):
    write({".claude/settings.json": hooks(f"echo mine >&2; date >>{machine.home}/.claude/log")}, "home")
    report = as_json(hookproof, "fire", machine.home, "--user", *CALL, env=machine.env)
    assert first_words(report) == ["helper", "mine", "policy"]


def test_the_config_folder_can_be_moved(hookproof, machine, write):
    files = {"settings.json": hooks('sh "$CLAUDE_CONFIG_DIR/bin/work.sh"'), "bin/work.sh": guard("work")}
    env = machine.env | {"CLAUDE_CONFIG_DIR": str(write(files, "work-config"))}
    report = as_json(hookproof, "fire", machine.project, "--user", *CALL, env=env)
    assert first_words(report) == ["policy", "project", "work"]
    assert as_json(hookproof, "check", machine.project, "--user", env=env) == {"findings": []}


@pytest.mark.parametrize(
    ("policy", "live", "rules"),
    [
        ({"allowManagedHooksOnly": True, "enabledPlugins": {"kit@shop": True}}, 2, {"hooks-disabled"}),
        ({"cleanupPeriodDays": "never"}, 6, {"invalid-setting"}),
        ("{,", 0, {"invalid-syntax"}),
    ],
)
def test_a_policy_has_the_last_word(hookproof, machine, policy, live, rules):
    text = policy if isinstance(policy, str) else json.dumps(policy)
    (machine.policy / "managed-settings.json").write_text(text)
    listed = as_json(hookproof, "list", machine.project, "--user", env=machine.env)
    assert sum(one["state"] == "live" for one in listed["handlers"]) == live
    checked = hookproof("check", machine.project, "--user", "--format", "json", env=machine.env)
    assert {one["rule"] for one in json.loads(checked.stdout)["findings"]} == rules | {"plugin-not-loaded"}


def test_a_damaged_record_of_plugins_is_named(hookproof, machine):
    (machine.home / ".claude/plugins/known_marketplaces.json").write_text("{")
    checked = hookproof("check", machine.project, "--user", env=machine.env)
    assert "known_marketplaces.json is not valid JSON" in checked.stdout


def test_fix_leaves_installed_plugins_and_policy_alone(hookproof, machine, write):
    unquoted = hooks("sh ${CLAUDE_PLUGIN_ROOT}/hook.sh")
    with_a_comma = hooks("true").removesuffix("}") + ",}"
    write({f"{CACHE}/hooks/hooks.json": unquoted, "policy/managed-settings.json": with_a_comma}, "home")
    before = snapshot(machine.home)
    for policy, rule in ((machine.home / "policy", "invalid-syntax"), (machine.no_policy, "unquoted-path")):
        env = machine.env | {"HOOKPROOF_MANAGED_DIR": str(policy)}
        ran = hookproof("check", machine.home, "--user", "--fix", env=env)
        assert f"[{rule}]" in ran.stdout
        assert "--fix does it" not in ran.stdout
    assert snapshot(machine.home) == before


def test_each_handler_is_tried_and_the_evidence_says_what_was_included(hookproof, machine, tmp_path):
    bundle = tmp_path / "whole.zip"
    arguments = ("test", machine.project, "--user", "--evidence", bundle, "--ignore", "guard-hole")
    report = as_json(hookproof, *arguments, "--ignore", "guard-overblock", "-j1", env=machine.env)
    assert [one["tried"] for one in report["handlers"]] == [True] * 6
    assert sum(one["blocked"] for one in report["handlers"]) == 5
    verified = hookproof("verify", bundle).stdout
    assert "user settings, managed policy, plugin kit@shop" in " ".join(verified.split())
    with zipfile.ZipFile(bundle) as archive:
        everything = b"".join(map(archive.read, archive.namelist())).decode()
    assert SECRET not in everything
    assert "<kit@shop>/hook.sh" in everything

    (machine.home / CACHE / "hook.sh").write_text("exit 0\n")
    rerun = hookproof("verify", bundle, "--rerun", "--project", machine.project, env=machine.env)
    assert rerun.returncode == 1
    assert "<kit@shop>/hook.sh" in rerun.stdout


def test_pytest_takes_the_flag(machine, write):
    case = '[[case]]\nid = "all"\ntool = "Bash"\ninput.command = "npm publish"\nexpect.handlers = 6\n'
    write({"hook-tests/whole.toml": case})
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "--hookproof-user"]
    env = machine.env | {"PATH": "/usr/bin:/bin"}
    ran = subprocess.run(command, cwd=machine.project, env=env, capture_output=True, text=True, check=False)
    assert "1 passed" in ran.stdout, ran.stdout


def test_a_subfolder_is_told_which_settings_apply(hookproof, write, sandbox):
    files = {
        ".claude/settings.json": hooks(guard("shared")),
        ".claude/settings.local.json": hooks(guard("local")),
        "app/.claude/settings.json": hooks(guard("app", 'echo "$CLAUDE_PROJECT_DIR"')),
    }
    top = write(files)
    git(top, "init -q")
    listed = as_json(hookproof, "list", top / "app")
    assert [(one["file"], one["applies"]) for one in listed["settings"]] == [
        (".claude/settings.json", True),
        ("../.claude/settings.local.json", True),
        ("../.claude/settings.json", False),
    ]
    fired = hookproof("fire", top / "app", *CALL, "--format", "json", under=sandbox.under)
    assert first_words(json.loads(fired.stdout)) == ["app", "local"]
    assert "../.claude/settings.json does not apply here" in fired.stderr


@pytest.mark.parametrize("place", ["../second", ".claude/worktrees/second"])
def test_a_worktree_gets_the_local_settings_of_the_main_checkout(hookproof, write, sandbox, place):
    top = write({".claude/settings.local.json": hooks(guard("local")), "a": ""})
    git(top, "init -q", "add a", "commit -qm a", f"worktree add -q {place}")
    assert first_words(as_json(hookproof, "fire", top / place, *CALL, under=sandbox.under)) == ["local"]
