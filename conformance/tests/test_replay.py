"""`replay` on transcripts that Claude Code really wrote: the pinned version now, and an older one before."""

import json
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest
from conftest import nobodys_setup, snapshot
from recorded_sessions import (
    HOOKS,
    KEPT,
    PORTABLE,
    PROJECT,
    WITNESSED,
    bash,
    group,
    record,
    record_the_story,
    say,
)

THEN = {
    "touch plain": "none",
    "touch blocked": "block",
    "touch denied": "block",
    "touch asked": "ask",
    "touch asked-refused": "ask",
    "touch allowed": "allow",
    "touch old": "allow",
    "touch refused": "none",
    "touch ruled": "none",
    "touch crash": "none",
    "touch slow": "none",
    "touch sour": "none",
    "touch garbled": "none",
    "cd src": "none",
    "ls absent": "none",
    "cd ..": "none",
    "touch blocked-inside": "block",
    "echo inside": "none",
}
QUICK_GUARD = PROJECT[".claude/hooks/guard.sh"].replace("exec sleep 30", "exit 0")
COMPARED = (
    *("hook_event_name", "cwd", "tool_name", "tool_input", "tool_use_id", "error", "prompt", "source"),
    *("stop_hook_active", "last_assistant_message", "agent_id", "agent_type", "permission_mode"),
)


class Story(NamedTuple):
    transcripts: Path
    events: Path  # as hooks really got them
    project: str  # where it was then


@pytest.fixture(scope="module")
def pinned(claude, tmp_path_factory):
    home = tmp_path_factory.mktemp("home").resolve()
    return Story(record_the_story(claude, home), home / "events.jsonl", str(home / "shop"))


@pytest.fixture(params=["pinned", "older"])
def story(request):
    if request.param == "pinned":
        return request.getfixturevalue("pinned")
    return Story(KEPT / "sessions", KEPT / "events.jsonl", f"{PORTABLE}/shop")


@pytest.fixture
def replay(hookproof, tmp_path):
    def run(project, *arguments, home=None, **options):
        (tmp_path / "empty").mkdir(exist_ok=True)
        env = nobodys_setup(tmp_path / "empty") | ({"HOME": str(home)} if home else {})
        return hookproof("replay", project, *arguments, env=env, **options)

    return run


def with_hooks(hooks):
    return {".claude/settings.json": json.dumps({"hooks": hooks}, indent=1)}


def commands(report, key):
    return {call["input"]["command"]: call[key] for call in report["calls"] if call["tool"] == "Bash"}


def test_unchanged_hooks_decide_and_fail_as_they_did(replay, write, story):
    project = write(PROJECT)
    before = snapshot(project)
    ran = replay(project, "--transcript", story.transcripts, "--format", "json")
    report = json.loads(ran.stdout)
    assert list(commands(report, "then").items()) == list(THEN.items())
    assert commands(report, "now") == THEN
    assert [call["tool"] for call in report["calls"] if not call["sent"]] == ["Edit", "Unheard"]
    assert not any(call["differs"] or "why" in call for call in report["calls"])
    assert report["other_differences"] == []
    failures = {one["event"]: (one["failed_then"], one["failed_now"]) for one in report["handlers"]}
    assert failures == {
        "UserPromptSubmit": (0, 0),
        "PreToolUse": (4, 4),
        "PostToolUse": (0, 0),
        "Stop": (1, 1),
    }
    causes = {one["cause"] for one in report["handlers"][1]["causes_then"]}
    assert {"exit 127: jq: not found", "it timed out"} < causes
    assert ran.returncode == 1
    assert snapshot(project) == before


def test_hooks_get_the_events_that_they_got_then(replay, write, story, real_folder):
    log = real_folder / "events.jsonl"
    project = write(with_hooks({event: [group(f"cat >> {log}")] for event in WITNESSED}))
    replay(project, "--transcript", story.transcripts, "--allow-write", real_folder)

    def events(file, root):
        lines = [json.loads(line) for line in file.read_text().replace(root, "ROOT").splitlines()]
        for line in lines:
            if line["hook_event_name"] == "PostToolUse" and "agent_id" not in line:
                yield line["tool_response"]
            yield {key: line.get(key) for key in COMPARED}

    root = json.loads(log.read_text().partition("\n")[0])["cwd"]
    assert list(events(log, root)) == list(events(story.events, story.project))


def test_a_fork_repeats_no_event_of_its_parent(replay, claude, write, tmp_path, real_folder):
    log = real_folder / "events.jsonl"
    project = write({**with_hooks({event: [group(f"cat >> {log}")] for event in WITNESSED}), "src/a": ""})

    def events():
        lines = map(json.loads, log.read_text().splitlines())
        seen = [(one["hook_event_name"], one.get("source"), one["cwd"].endswith("/src")) for one in lines]
        log.unlink()
        return sorted(seen, key=str)

    home = tmp_path / "home"
    home.mkdir()
    folder = record(claude, project, home, {"Look.": [bash("cd src"), bash("ls"), say("Seen.")]})
    (parent,) = folder.glob("*.jsonl")
    record(claude, project, home, {"Again.": [bash("pwd")]}, ["--resume", parent.stem, "--fork-session"])
    parent.touch()  # as when it goes on after the fork
    then = events()
    ran = replay(project, "--allow-write", real_folder, home=home)
    assert "3 calls in 2 sessions" in ran.stdout
    assert events() == then


def test_a_project_finds_its_own_sessions_and_shows_what_a_new_guard_would_do(
    replay, pinned, write, tmp_path
):
    home = Path(pinned.project).parent
    project = write(
        {**PROJECT, ".claude/hooks/guard.sh": QUICK_GUARD.replace("touch blocked", "touch plain")}
    )
    missing = replay(project.rename(tmp_path / "shop"), home=home)
    assert missing.returncode == 2
    assert f"if the project has moved, try --transcript {pinned.transcripts}" in missing.stderr

    shutil.copytree(tmp_path / "shop", pinned.project, dirs_exist_ok=True)
    ran = replay(pinned.project, home=home)
    assert ran.returncode == 1
    assert "as they are today" in ran.stdout.splitlines()[0]
    changed = ran.stdout.partition("Decided differently now\n")[2].partition("\n\n")[0].splitlines()
    assert changed[1:] == [
        "    none then, block now, 1 time",
        "      Bash touch plain  # not that file",
        "    block then, none now, 2 times",
        "      Bash touch blocked  # not that file",
        "      Bash touch blocked-inside  # not that file",
    ]
    assert ran.stdout.endswith("24 calls in 1 session: 3 decisions changed, 4 failures now, 5 then\n")


def test_a_hook_of_the_user_is_no_changed_decision_and_user_adds_it(replay, write, story, tmp_path):
    hooks = {".claude/hooks/guard.sh": QUICK_GUARD}
    project = write(hooks | with_hooks({"Stop": [group("true")]}))
    home = write(with_hooks({"PreToolUse": HOOKS["PreToolUse"]}), "home")
    arguments = ("--transcript", story.transcripts, "--event", "PreToolUse", "--format", "json")

    report = json.loads(replay(project, *arguments, home=home).stdout)
    (guard,) = report["handlers"]
    assert (guard["loaded"], guard["failed_then"], guard["median_ms"]) == (False, 4, None)
    lost = {call["input"]["command"]: call for call in report["calls"] if call["then"] != call["now"]}
    assert all(call["why"] for call in lost.values())
    assert "--user adds it" in lost["touch blocked"]["why"]
    assert [name for name in lost if lost[name]["differs"]] == ["touch denied"]  # which names no hook

    report = json.loads(replay(project, *arguments, "--user", home=home).stdout)
    assert commands(report, "now") == THEN

    report = json.loads(replay(project, *arguments).stdout)
    (removed,) = [call for call in report["calls"] if call["input"].get("command") == "touch blocked"]
    assert removed["differs"]
    assert "not among those loaded now" in removed["why"]


def test_handlers_that_never_matched_get_a_reason_and_near_misses(replay, write):
    hooks = {
        "PreToolUse": [
            group("true 1", matcher="bash"),
            group("true 2", matcher="Bash(touch *)"),
            group("true 3", matcher="Bash", **{"if": "Bash(absent ls *)"}),
            group("true 4", matcher="(Bash"),
            group("true 5", matcher="Write"),
            group("true 5", matcher="Write|Read"),
        ],
        "PreToolUze": [group("true 6")],
        "Notification": [group("true 7")],
        "SessionStart": [group("true 8", matcher="resume")],
    }
    ran = replay(write(with_hooks(hooks)), "--transcript", KEPT / "sessions", "--format", "json")
    reasons = ["\n".join(one["why_never"]) for one in json.loads(ran.stdout)["handlers"] if one["loaded"]]
    expected = [
        "near miss: `Bash`, 18 times; a matcher is case-sensitive",
        "belongs in `if`",
        "18 calls that fit its matcher\nnear miss: `Bash ls absent`",
        "no JavaScript regular expression",
        "identical handler",
        "",
        "near miss: the event PreToolUse",
        "does not record Notification events",
        "matches none of startup (1)",
    ]
    for reason, words in zip(reasons, expected, strict=True):
        assert words in reason if words else not reason


def test_saved_calls_are_portable_cases_that_pass(replay, hookproof, write, tmp_path):
    project = write({**PROJECT, ".claude/hooks/guard.sh": QUICK_GUARD})
    arguments = ("--transcript", KEPT / "sessions", "--event", "PreToolUse", "--save")
    assert "added 7 cases" in replay(project, *arguments).stderr
    assert "added 2 cases" in replay(project, *arguments, "--pick", "notes.txt", "--pick", "blocked").stderr
    saved = (project / "hook-tests/replayed.toml").read_text()
    assert 'input.file_path = "<root>/src/notes.txt"' in saved
    assert PORTABLE not in saved
    ran = hookproof("test", project.rename(tmp_path / "moved"), "-k", "replayed/")
    assert "9 passed" in ran.stdout
    assert ran.returncode == 0


def test_it_replays_in_a_container(replay, write, engine):
    project = write({**PROJECT, ".claude/hooks/guard.sh": QUICK_GUARD})
    ran = replay(project, "--transcript", KEPT / "sessions", "--containers", "--format", "json")
    assert commands(json.loads(ran.stdout), "now") == THEN


def test_fire_points_at_replay(hookproof, write):
    (file,) = (KEPT / "sessions").glob("*.jsonl")
    for source, options in ((file, {}), ("-", {"input": file.read_text()})):
        ran = hookproof("fire", write(PROJECT), "--from", source, **options)
        assert ran.returncode == 2
        assert "hookproof replay --transcript" in ran.stderr
