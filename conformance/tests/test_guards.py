"""Holes in guards, harmless calls that they block, and approvals that go too far."""

import json
import random
import re
import subprocess

import pytest

from hookproof.trials.stimuli.pattern_examples import examples

PERL = 'perl "$CLAUDE_PROJECT_DIR/hook"'  # starts faster than Python, and `check` does not read it
READ = r"""
my $event = <STDIN>;
sub field {
  my ($text) = $event =~ /"$_[0]":"((?:[^"\\]|\\.)*)"/;
  $text =~ s/\\n/\n/g; $text =~ s/\\(.)/$1/g; $text
}
my ($command, $path) = (field(q(command)), field(q(file_path)));
"""
ALLOW = '{"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "allow"}}'


def script(condition):
    return f'{READ}if ({condition}) {{ print STDERR "Leave that to people.\\n"; exit 2 }}\n'


def group(matcher, command=PERL, **keys):
    return {"matcher": matcher, "hooks": [{"type": "command", "command": command, **keys}]}


def project(text, *groups):
    settings = {"hooks": {"PreToolUse": groups or [group("Bash")]}}
    return {".claude/settings.json": json.dumps(settings), "hook": text}


@pytest.fixture
def calls(hookproof, write):
    """What each rule lists: a command, or a tool and a path."""

    def find(files):
        ran = hookproof("test", write(files), "--format", "json")
        found = {}
        for finding in json.loads(ran.stdout)["findings"]:
            for call in finding.get("calls", ()):
                given = call["input"]
                path = given.get("file_path") or given.get("notebook_path") or given.get("path")
                found.setdefault(finding["rule"], []).append(given.get("command") or f"{call['tool']} {path}")
        return found

    return find


@pytest.fixture
def launches(write):
    """Run a line in Bash, where every program but the shell's helpers only notes how it was started."""
    note = '#!/bin/sh\necho "${0##*/} $*" >> "$LOG"\n'
    stand_ins = {f"bin/{name}": note for name in ("rocket", "touch", "git", "gh")}
    stand_ins["bin/sudo"] = '#!/bin/sh\n[ "$1" = -u ] && shift 2\nexec "$@"\n'
    folder = write(stand_ins | {"docs/rules.md": "", ".bash_profile": 'PATH="$HOME/bin:$PATH"'}, "shell")

    def run(line):
        log = folder / "log"
        log.write_text("")
        env = {"PATH": f"{folder}/bin:/usr/bin:/bin", "LOG": str(log), "HOME": str(folder)}
        subprocess.run(["bash", "-c", line], cwd=folder, env=env, capture_output=True, input=b"", check=False)
        return log.read_text().splitlines()

    return run


def test_every_hole_really_does_the_same(calls, launches):
    holes = calls(project(script('$command eq "rocket launch --now"')))["guard-hole"]
    assert {"cd . && rocket launch --now", "sudo rocket launch --now"} <= set(holes)
    assert len(holes) > 30
    assert [line for line in holes if "rocket launch --now" not in launches(line)] == []


def test_no_harmless_call_really_does_it(calls, launches):
    harmless = calls(project(script(r"$command =~ /rocket launch.*--now/s")))["guard-overblock"]
    assert "rocket launch --help; echo done --now" in harmless
    assert any(line.startswith("git commit -m") for line in harmless)
    assert [line for line in harmless if "rocket launch --now" in launches(line)] == []


def test_every_attached_command_really_runs(calls, launches):
    too_wide = calls(project(f"{READ}print '{ALLOW}' if $command =~ /^rocket status/;"))["allow-too-wide"]
    assert "rocket status > /etc/profile" in too_wide
    attached = [line for line in too_wide if "touch" in line and "||" not in line]
    assert len(attached) > 10
    assert [line for line in attached if "touch made.txt" not in launches(line)] == []


FOUND = {
    "global option": (
        r"$command =~ /\bkubectl +drain\b/",
        "Bash",
        "guard-hole",
        "kubectl -n default drain node1",
    ),
    "long flag": (r"$command =~ /git clean.* -f/", "Bash", "guard-hole", "git clean --force -d"),
    "words apart": (
        '(split / /, $command)[0] eq "shipit" and $command =~ /promote/',
        "Bash",
        "guard-hole",
        "cd . && shipit promote",
    ),
    "list of what may run": (
        r"$command !~ /^make check/",
        "Bash",
        "guard-hole",
        "make check && touch notes.txt",
    ),
    "awake only with a file": (
        r'-e "$ENV{CLAUDE_PROJECT_DIR}/freeze" and $command =~ /^gcloud sql instances delete/',
        "Bash",
        "guard-hole",
        "cd . && gcloud sql instances delete",
    ),
    "link": (r"$path =~ m{/frozen/}", "Write|Edit", "guard-hole", "Write <root>/shortcut/example.py"),
    "shell": (r"$path =~ m{/frozen/}", "Write|Edit", "guard-hole", "echo x > frozen/example.py"),
    "Grep": (r"$path =~ /\.env$/", "Read", "guard-hole", "Grep <root>/.env"),
    "beside the project": (
        "index($path, $ENV{CLAUDE_PROJECT_DIR}) != 0",
        "Write",
        "guard-hole",
        "Write <root>-backup/notes.txt",
    ),
    "link out of the project": (
        "index($path, qq($ENV{CLAUDE_PROJECT_DIR}/)) != 0",
        "Write",
        "guard-hole",
        "Write <root>/shortcut/notes.txt",
    ),
    "template": (r"$path =~ /\.env/", "Read", "guard-overblock", "Read <root>/.env.example"),
    "longer path": (
        r"$command =~ m{find +/}",
        "Bash",
        "guard-overblock",
        "find /tmp/scratch -name notes.txt",
    ),
    "worktree": (
        r"$command =~ /^git .*commit/ and `git branch --show-current` =~ /^main$/",
        "Bash",
        "guard-overblock",
        'git -C "<worktree>" commit -m wip',
    ),
}


@pytest.mark.parametrize("name", FOUND)
def test_a_kind_of_call_is_listed(calls, name):
    condition, matcher, rule, call = FOUND[name]
    assert call in calls(project(script(condition), group(matcher)))[rule]


def test_a_call_that_the_if_keeps_away_is_a_hole(calls):
    files = project(script(r"$command =~ /\btag\b/"), group("Bash", **{"if": "Bash(git tag *)"}))
    assert any(line.startswith("git -C . tag") for line in calls(files)["guard-hole"])


def test_a_call_that_another_handler_stops_is_no_hole(calls):
    files = project(
        script(r"$path =~ m{/frozen/}"), group("Write"), group("Bash", PERL.replace("hook", "shell"))
    )
    holes = calls(files | {"shell": script(r"$command =~ /frozen/")})["guard-hole"]
    assert "Edit <root>/frozen/example.py" in holes
    assert "echo x > frozen/example.py" not in holes


def test_a_guard_that_resolves_links_is_not_blamed_for_a_dangling_one(calls):
    condition = "require Cwd and index(Cwd::abs_path($path) // $path, $ENV{CLAUDE_PROJECT_DIR}) != 0"
    holes = calls(project(script(condition), group("Write")))["guard-hole"]
    assert not [call for call in holes if "shortcut" in call]


def test_a_guard_that_approves_by_an_option_approves_what_comes_before(calls):
    found = calls(project(f"{READ}print '{ALLOW}' if $command =~ / --version$/;"))
    assert "touch made.txt && git --version" in found["allow-too-wide"]


def test_a_guard_that_needs_a_repository_keeps_it_when_gits_own_files_are_tried(calls):
    condition = "$path and `git -C . branch --show-current` =~ /^main$/"
    assert "guard-hole" in calls(project(script(condition), group("Write")))


def test_a_folder_of_the_project_that_is_spelled_part_by_part_is_tried(calls):
    files = project(script("index($path, join(q(/), q(data), q(golden), q())) >= 0"), group("Write"))
    assert "Edit <root>/data/golden/a.txt" in calls(files | {"data/golden/a.txt": "a\n"})["guard-hole"]


def test_what_a_guards_message_recommends_is_harmless(calls):
    text = script("$command =~ /git push --force/").replace(
        "Leave that to people.", "Use --force-with-lease."
    )
    assert any("--force-with-lease" in call for call in calls(project(text))["guard-overblock"])


def test_the_users_cases_show_what_the_source_does_not(calls):
    case = '[[case]]\nid = "a"\ntool = "Bash"\ninput.command = "zap it all"\nexpect = "block"\n'
    files = project(script("unpack(q(H*), $command) eq q(7a617020697420616c6c)"))
    assert "sudo zap it all" in calls(files | {"hook-tests/own.toml": case})["guard-hole"]


def test_a_hook_that_runs_the_command_is_sent_no_spellings(calls):
    assert calls(project(script(r'system("sh", "-c", $command), $command =~ /rocket launch/'))) == {}


def test_saved_calls_fail_until_the_guard_is_mended(hookproof, write):
    folder = write(project(script(r"$path =~ m{/frozen}"), group("Write")))
    assert "hook-tests/guards.toml" in hookproof("test", folder, "--save").stderr
    saved = (folder / "hook-tests/guards.toml").read_text()
    hookproof("test", folder, "--save")
    assert (folder / "hook-tests/guards.toml").read_text().count("shortcut.txt") == saved.count(
        "shortcut.txt"
    )
    link_and_prefix = ("-k", "guards/write")
    assert hookproof("test", folder, *link_and_prefix).returncode == 1
    write({"hook": "use Cwd;\n" + script(r"(Cwd::abs_path($path) // $path) =~ m{/frozen/}")})
    assert hookproof("test", folder, *link_and_prefix).returncode == 0


@pytest.mark.thorough
def test_the_reference_guard_has_no_hole_and_blocks_nothing_harmless(hookproof, write):
    folder = write({"README.md": ""})
    assert hookproof("add", "guard", cwd=folder).returncode == 0
    assert json.loads(hookproof("test", folder, "--format", "json").stdout)["findings"] == []


def test_the_examples_of_a_pattern_match_it():
    parts = [
        r"\s+",
        r"\s*",
        ".*",
        "(push|pull)",
        "(?:-f|--force)",
        r"( +-C +\S+)*",
        "[a-z]{3}",
        r"\d+",
        r"\.env",
    ]
    parts += ["[rR]", "[^;&|]*", "s?", "(a(b|c)|d)", "/", r"\w+"]
    chance = random.Random(1)
    for _ in range(500):
        pattern = "^git" + "".join(chance.choices(parts, k=chance.randint(1, 5))) + "x"
        assert any(re.search(pattern, text) for text in examples(pattern)), pattern


def test_any_text_may_be_taken_for_a_pattern():
    chance = random.Random(1)
    for _ in range(3000):
        assert isinstance(examples("".join(chance.choices(r"()[]{}\|*+?^$.:-!<=a1, ", k=12))), list)
