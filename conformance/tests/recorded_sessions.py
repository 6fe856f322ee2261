"""Have the real Claude Code write a transcript, offline, with a scripted model and a scripted user.

As a script it renews the transcripts that are kept: that of an older version, which is too large a download
for every test run, and the one in examples/.
"""

import itertools
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from hookproof.claude.real.binary import find_claude
from hookproof.claude.session_files import folder_name
from hookproof.executor.claude.scripted_model import serving, stream

OLDER_VERSION = "2.1.235"
KEPT = Path(__file__).with_name("transcripts") / OLDER_VERSION
EXAMPLE = Path(__file__).parents[2] / "examples/past-session"
PORTABLE = "/home/user"

GUARD = """#!/bin/sh
answer() { printf '{"hookSpecificOutput": {"hookEventName": "PreToolUse", %s}}' "$1"; }
case $(cat) in
*"touch blocked"*) echo "not that file" >&2; exit 2 ;;
*"touch denied"*) answer '"permissionDecision": "deny", "permissionDecisionReason": "no"' ;;
*"touch asked"*) answer '"permissionDecision": "ask"' ;;
*"touch allowed"*) answer '"permissionDecision": "allow"' ;;
*"touch old"*) answer '"permissionDecision": "allow", "updatedInput": {"command": "touch new"}' ;;
*"touch crash"*) echo "jq: not found" >&2; exit 127 ;;
*"touch slow"*) exec sleep 30 ;;
*"touch sour"*) echo '{}'; exit 1 ;;
*"touch garbled"*) echo '{"decision": "maybe"}' ;;
esac
"""
PROMPTS = """#!/bin/sh
case $(cat) in
*forbidden*) echo "not that topic" >&2; exit 2 ;;
*halt*) echo '{"continue": false, "stopReason": "enough"}' ;;
esac
"""
AFTER = """#!/bin/sh
if grep -q sloppy; then echo "tidy it" >&2; exit 2; fi
"""
GATE = """#!/bin/sh
case $(cat) in
*'"stop_hook_active":true'*) ;;
*"Nearly done"*) echo "go on" >&2; exit 2 ;;
*"All done"*) echo "gate broke" >&2; exit 1 ;;
esac
"""
REFUSAL = "The user doesn't want to proceed with this tool use."  # as in an interactive session
WITNESSED = (
    *("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure"),
    *("SubagentStart", "SubagentStop", "Stop"),
)


def group(command, matcher="", **keys):
    return {"matcher": matcher, "hooks": [{"type": "command", "command": command, **keys}]}


def script(name, **keys):
    return group(f'"$CLAUDE_PROJECT_DIR"/.claude/hooks/{name}', **keys)


HOOKS = {
    "UserPromptSubmit": [script("prompts.sh")],
    "PreToolUse": [script("guard.sh", matcher="Bash", timeout=1)],
    "PostToolUse": [script("after.sh", matcher="Write|Edit")],
    "Stop": [script("gate.sh")],
}
PROJECT = {
    ".claude/settings.json": json.dumps({"hooks": HOOKS, "permissions": {"deny": ["Bash(touch ruled)"]}}),
    ".claude/hooks/guard.sh": GUARD,
    ".claude/hooks/prompts.sh": PROMPTS,
    ".claude/hooks/after.sh": AFTER,
    ".claude/hooks/gate.sh": GATE,
    ".claude/commands/greet.md": "Greet $ARGUMENTS.\n",
    "src/app.py": "print(1)\n",
}


def call(tool, **given):
    return {"type": "tool_use", "name": tool, "input": given}


def bash(command):
    return call("Bash", command=command)


def say(text):
    return {"type": "text", "text": text}


def story(project):
    """Each prompt, with all that the model answers."""
    touched = "plain blocked denied asked asked-refused allowed old refused ruled crash slow sour garbled"
    task = {"description": "look", "prompt": "Look around.", "subagent_type": "general-purpose"}
    return {
        "Touch some files.": [*(bash(f"touch {name}") for name in touched.split()), say("Touched.")],
        "A forbidden topic.": [],
        "Please halt.": [],
        "/greet the <root> element": [say("Hello.")],
        "Now write.": [
            bash("cd src"),
            call("Write", file_path=f"{project}/src/notes.txt", content="sloppy café in <home>\n"),
            call("Edit", file_path=f"{project}/src/notes.txt", old_string="sloppy", new_string="neat"),
            call("Edit", file_path=f"{project}/src/app.py", old_string="absent", new_string="x"),
            call("Read", file_path=f"{project}/src/absent.txt"),
            bash("ls absent"),
            call("Unheard", of=True),
            say("Nearly done."),
            bash("cd .."),
            say("Really done."),
        ],
        "Delegate.": [
            call("Agent", **task, run_in_background=False),
            bash("touch blocked-inside"),
            bash("echo inside"),
            say("Looked."),
            say("All done."),
        ],
    }


def record(claude, project, home, turns, flags=()):
    """Play the turns in the project. Gives the folder of its transcripts."""
    blocks = iter([block for answers in turns.values() for block in answers])
    numbers = itertools.count(1)

    def answer(path, _headers, body):
        number, tools = next(numbers), [tool["name"] for tool in body.get("tools", ())]
        block = next(blocks, say("Done.")) if tools and "count_tokens" not in path else say("Summary.")
        if block["type"] == "tool_use":
            block = {**block, "id": f"toolu_{os.urandom(6).hex()}"}
        if block.get("name") == "Agent" and "Agent" not in tools:
            block["name"] = "Task"
        return stream(number, block)

    protocol = ["--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]
    command = [claude, "-p", *protocol, "--permission-prompt-tool", "stdio", *flags]
    with serving(answer) as url:
        env = {"HOME": str(home), "PATH": os.defpath, "ANTHROPIC_API_KEY": "dummy", "ANTHROPIC_BASE_URL": url}
        env |= {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "DISABLE_AUTOUPDATER": "1"}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, cwd=project, env=env, **pipes) as process:
            for prompt in turns:
                _take_a_turn(process, prompt)
            process.communicate(timeout=60)
    (folder,) = (home / ".claude/projects").iterdir()
    return folder


def _take_a_turn(process, prompt):
    def send(**message):
        print(json.dumps(message), file=process.stdin, flush=True)

    send(type="user", message={"role": "user", "content": prompt})
    while (message := json.loads(process.stdout.readline()))["type"] != "result":
        if message["type"] == "control_request":
            given = message["request"]["input"]
            choice = {"behavior": "allow", "updatedInput": given}
            if "refused" in str(given) or "--force" in str(given):
                choice = {"behavior": "deny", "message": REFUSAL}
            reply = {"subtype": "success", "request_id": message["request_id"], "response": choice}
            send(type="control_response", response=reply)


def record_the_story(claude, folder):
    """In folder/shop, with the folder as HOME. A silent witness notes each event in folder/events.jsonl."""
    project, home = folder / "shop", folder
    witness = {event: [group(f"cat >> {folder}/events.jsonl")] for event in WITNESSED}
    files = {project / name: text for name, text in PROJECT.items()}
    files[home / ".claude/settings.json"] = json.dumps({"hooks": witness})
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o755)
    return record(claude, project, home, story(project))


def record_the_example(claude, folder):
    project = shutil.copytree(EXAMPLE / ".claude", folder / "shop/.claude").parent
    calls = [bash("ls"), call("Write", file_path=f"{project}/notes.md", content="Release on Monday.\n")]
    calls += [bash("git status"), bash("git push --force"), say("The push was refused.")]
    return record(claude, project, folder, {"Note the date of the release, and push.": calls})


def keep(file, target, folder):
    """With portable paths, and without the lines that hold Claude Code's own prompts, which are large."""
    kept = []
    for text in file.read_text().splitlines():
        line = json.loads(text)
        is_about_a_hook = "hookEvent" in line.get("attachment", {"hookEvent": None})
        if is_about_a_hook and not line.get("type", "").startswith("api-"):
            text = text.replace(str(folder), PORTABLE)
            kept.append(text.replace(folder_name(str(folder)), folder_name(PORTABLE)) + "\n")
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_text("".join(kept))


def renew():
    shutil.rmtree(KEPT, ignore_errors=True)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        transcripts = record_the_story(find_claude(OLDER_VERSION).path, folder)
        for file in transcripts.rglob("*.json*"):
            keep(file, KEPT / "sessions" / file.relative_to(transcripts), folder)
        keep(folder / "events.jsonl", KEPT / "events.jsonl", folder)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        (file,) = record_the_example(find_claude("bundled").path, folder).glob("*.jsonl")
        keep(file, EXAMPLE / "session.jsonl", folder)


if __name__ == "__main__":
    renew()
