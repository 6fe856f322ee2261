"""No secret of a project reaches any output."""

import json
import shlex
import subprocess
import sys
import zipfile
from urllib.parse import quote

import pytest

TOKEN = "tok_9fK2mQ7xLp4Zr8Vw1Bn6"
PASSWORD = "Wq7zebra"
AWKWARD = "Xylo'ph\"one \\ qu$artz/é&Jw"
INLINE = "Mv3inline"
KEY = "-----BEGIN KEY-----\nFirstLineOfKey+a\nOtherLineOfKey/b\n-----END KEY-----"
TELLTALES = ["9fK2", "1Bn6", "zebra", "Xylo", "artz", "Mv3i", "LineOfKey"]
CRASH = """#!/bin/bash
set -ax
. ./api/.env.local
python3 -c 'import os; raise NameError(os.environ["API_TOKEN"] + repr(os.environ["ODD"]) + os.environ["PEM"])'
"""
CASES = f"""
[[case]]
id = "uses-blue-green-7"
prompt = "hi"
expect = {{ exit = 1, stderr = "{"x" * 130}" }}
"""


def settings(command, env=None, event="UserPromptSubmit"):
    return json.dumps(
        {"env": env or {}, "hooks": {event: [{"hooks": [{"type": "command", "command": command}]}]}}
    )


def leaks(text):
    return [part for part in TELLTALES if part in text]


@pytest.fixture
def project(write):
    env = {"API_TOKEN": TOKEN, "ODD": AWKWARD, "STAGE": "blue-green-7"}
    dotenv = f'\ufeff# local\r\nexport DATABASE_URL="postgres://app:{PASSWORD}@db/app"\r\nPEM="{KEY}"\r\n'
    return write(
        {
            ".claude/settings.json": settings(f'"$CLAUDE_PROJECT_DIR"/crash.sh --api-key {INLINE}', env),
            "crash.sh": CRASH,
            "api/.env.local": dotenv,
            "hook-tests/own.toml": CASES,
        }
    )


@pytest.mark.parametrize(
    "command",
    [
        "test --format json",
        "test --format sarif -k own",
        "test --format junit -k own",
        "fire --prompt hi",
        "fire --prompt hi --format json",
        "list",
        "list --format json",
    ],
)
def test_no_format_shows_a_secret(hookproof, project, command):
    done = hookproof(*command.split(), cwd=project)
    assert "***" in done.stdout, done.stderr
    assert not leaks(done.stdout + done.stderr)


def test_evidence_has_no_secret_and_no_hash_of_an_env_file_but_keeps_ids(hookproof, project):
    done = hookproof("test", "--evidence", "../e.zip", cwd=project)
    with zipfile.ZipFile(project.parent / "e.zip") as bundle:
        everything = "".join(bundle.read(name).decode() for name in bundle.namelist())
        assert b".env" not in bundle.read("data/project/sha256sums.txt")
    assert "***" in everything
    assert not leaks(done.stdout + everything)
    assert "-k own/uses-blue-green-7" in done.stdout


def test_check_and_add_mask_what_they_quote_but_not_what_they_write(hookproof, write):
    text = settings(f"./gone-{TOKEN}.sh", {"API_TOKEN": TOKEN})
    folder = write({".claude/settings.json": text})
    for command in ("check", "check --format json", "add guard --dry-run"):
        shown = hookproof(*command.split(), cwd=folder).stdout
        assert "***" in shown
        assert not leaks(shown)
    hookproof("add", "guard", cwd=folder)
    assert (folder / ".claude/settings.json").read_text().count(TOKEN) == 2


def said(hookproof, write, text, env, command="cat said"):
    folder = write({".claude/settings.json": settings(command, env), "said": text, "logs/old": ""})
    return json.loads(hookproof("fire", folder, "--prompt=hi", "--format=json").stdout)["handlers"][0]


def test_escaped_and_cut_secrets_are_masked(hookproof, write):
    spellings = [json.dumps(AWKWARD), json.dumps(json.dumps(AWKWARD)), ascii(AWKWARD.encode())]
    spellings += [
        shlex.quote(AWKWARD),
        quote(AWKWARD),
        json.dumps(KEY),
        KEY.split()[2],
        " ".join(KEY.split()),
    ]
    spellings += [TOKEN[:18], TOKEN[-13:], f"{TOKEN[:9]}...{TOKEN[-5:]}"]
    shown = said(hookproof, write, "\n".join(spellings), {"A": AWKWARD, "B": KEY, "C": TOKEN})["stdout"]
    assert not leaks(shown)
    assert len(shown.splitlines()) == len(spellings)


def test_what_is_no_secret_is_shown(hookproof, write):
    env = {"NODE_ENV": "production", "MAX_THINKING_TOKENS": "31999000", "LOG": "logs/new.log", "A": "a-b-c"}
    env |= {"USE_AUTH": "true", "TOKEN_LIFETIME": "3600"}
    text = " ".join(env.values())
    assert said(hookproof, write, f"{text} pass passed", env | {"DB_PASSWORD": "pass"})["stdout"] == (
        f"{text} *** passed"
    )


def test_credentials_in_a_command_line_are_masked(hookproof, write):
    command = (
        "SLACK_TOKEN=zebra1 true -H 'Authorization: Bearer zebra2' -u me:zebra3 --password='zebra 4' "
        f"https://me:zebra5@example.invalid/hook/{TOKEN}?key=zebra6 -H 'X-Api-Key: zebra7' "
        r"--token 'a'\''zebra8' --env='DB_PASS=zebra9' --level high"
    )
    shown = said(hookproof, write, "", {}, command)
    assert not leaks(json.dumps(shown))
    assert shown["command"].endswith("--level high")


def test_an_env_file_is_also_read_as_a_shell_reads_it(hookproof, write):
    dotenv = 'PW=zebra1 OTHER=x\ndeclare -x S_KEY="zebra2"\nA_TOKEN=zeb"ra3"\n'
    command = "bash -c '. ./.env; echo $PW $S_KEY $A_TOKEN'"
    folder = write({".claude/settings.json": settings(command), ".env": dotenv})
    assert "model sees  *** *** ***" in hookproof("fire", folder, "--prompt=hi").stdout


def test_the_real_host_shows_no_secret(hookproof, project, claude):
    done = hookproof("fire", project, "--prompt=hi", "--claude", claude)
    assert "***" in done.stdout
    assert not leaks(done.stdout + done.stderr)


def test_saved_cases_hold_no_secret_and_pass(hookproof, write):
    env = {"DATABASE_URL": f"postgres://app:{PASSWORD}@db/app"}
    folder = write({".claude/settings.json": settings('echo "Database: $DATABASE_URL is up"', env)})
    assert hookproof("test", "--init", cwd=folder).returncode == 0
    assert 'model_sees = "Database:"' in (folder / "hook-tests/hooks.toml").read_text()
    assert hookproof("test", "-k", "hooks/", cwd=folder).returncode == 0
    saved = hookproof("fire", "--prompt", f"use {PASSWORD}", "--save", cwd=folder)
    assert not leaks(saved.stdout + saved.stderr + (folder / "hook-tests/saved.toml").read_text())
    assert hookproof("test", "-k", "saved/", cwd=folder).returncode == 0


def test_an_event_whose_decision_rests_on_a_secret_is_not_saved(hookproof, write):
    folder = write({".claude/settings.json": settings('grep -q "$T" && exit 2; exit 0', {"T": TOKEN})})
    refused = hookproof("fire", "--prompt", TOKEN, "--save", cwd=folder)
    assert (refused.returncode, leaks(refused.stdout + refused.stderr)) == (2, [])
    assert not (folder / "hook-tests/saved.toml").exists()


@pytest.mark.parametrize("command", [["check"], ["check", "--strict"], ["list"], ["test"]])
def test_an_error_in_the_policy_file_shows_no_secret(hookproof, write, command):
    files = {".claude/settings.json": settings("true"), ".env": f"API_TOKEN={TOKEN}"}
    ran = hookproof(*command, write(files | {".hookproof.toml": f"{TOKEN} = 1"}))
    assert ran.returncode == 2
    assert "***" in ran.stderr
    assert TOKEN not in ran.stderr


def test_a_password_that_is_one_of_our_words_leaves_the_format_whole(hookproof, write):
    folder = write(
        {".claude/settings.json": settings("pwd"), ".env": "A_PASS=root\nB_PASS=user\nC_PASS=none"}
    )
    report = json.loads(hookproof("fire", folder, "--prompt=hi", "--format=json").stdout)
    assert (report["user_sees"], report["model_sees"].strip()) == ("", "<root>")


def test_pytest_compares_the_true_text_and_prints_it_masked(project):
    (project / "test_it.py").write_text(
        "import json\n"
        "def test_true(claude_hooks):\n"
        "    token = json.load(open('.claude/settings.json'))['env']['API_TOKEN']\n"
        "    assert token in claude_hooks.fire(prompt='hi').handlers[0].stderr\n"
        "def test_fails(claude_hooks):\n"
        "    stderr = claude_hooks.fire(prompt='hi').handlers[0].stderr\n"
        "    print(stderr)\n"
        "    assert stderr[stderr.index('tok_'):] == 'other'\n"
    )
    command = [sys.executable, "-m", "pytest", "--showlocals", "--junitxml=out.xml"]
    shown = subprocess.run(command, cwd=project, capture_output=True, text=True, check=False).stdout
    assert "2 failed, 1 passed" in shown
    assert not leaks(shown + (project / "out.xml").read_text())
