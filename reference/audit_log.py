#!/usr/bin/env python3
"""Audit log (PostToolUse, PostToolUseFailure): one JSON line for each tool call.

    audit_log.py [--whole-commands]

The log is .claude/audit/audit.jsonl. A secret can look like anything, so of a command it holds only what is
known to be safe: programs, subcommands, names of flags and variables, and paths that exist in the project.
With --whole-commands it holds commands as they were typed, secrets and all.
"""

import json
import os
import re
import sys
import time

MASK = "***"
LARGEST_LOG = 10 << 20
LONGEST = {"command": 4000, "path": 2000}  # in bytes of JSON
LONGEST_OTHER = 200

FILE_TOOLS = ("Read", "Write", "Edit", "MultiEdit", "NotebookEdit", "Glob", "Grep")

# Programs on the PATH are known too. These may be the shell's own, or on the agent's PATH alone.
PROGRAMS = """
    . : [ [[ } alias case cd done echo esac exit fi for popd printf pushd pwd read return set source test
    trap type ulimit umask unset wait
    black curl eslint java jest jq mongosh mypy mysql node openssl php prettier psql pytest redis-cli rg rsync
    ruby scp sqlite3 ssh sshpass tox tsc twine vite vitest wget
"""
# After these comes another program, or variables to set.
RUNNERS = """
    ! { command declare do elif else env exec export if local nice nohup npx readonly sudo then time timeout
    until uvx while xargs
"""
SUBCOMMANDS = {
    "git": """add am apply bisect blame branch checkout cherry-pick clean clear clone commit config describe
        diff drop fetch grep init list log ls-files merge mv pop prune pull push rebase reflog remote remove
        reset restore rev-parse revert rm set-url show stash status submodule switch tag update worktree""",
    "gh glab": """api auth checkout checks clone close comment create delete diff edit issue list login merge
        mr pr release repo review run secret set status view watch workflow""",
    "npm pnpm yarn bun deno": """add audit build check ci config dev exec format init install link lint login
        ls outdated pack publish remove run set start test typecheck uninstall update version""",
    "pip pip3 uv poetry pipx conda": """activate add build create freeze init install list lock pip publish
        remove run show sync tool uninstall update venv mypy pytest python ruff""",
    "python python3": "build http.server json.tool mypy pip pytest unittest venv install",
    "cargo go dotnet mvn gradle gradlew make just ruff": """add all bench build check clean clippy doc fmt
        format generate get install lint login mod new package publish restore run test tidy update vet""",
    "docker podman docker-compose": """build compose container cp down exec image images inspect kill login
        logs ls network prune ps pull push restart rm rmi run start stop system tag up volume""",
    "kubectl helm": """apply config create delete describe edit exec get install list logs patch port-forward
        restart rollback rollout scale secret status uninstall upgrade""",
    "terraform tofu": "apply destroy fmt import init output plan show state validate workspace",
    "aws gcloud az": """auth compute config configure cp create delete deploy ec2 iam lambda list login ls rm
        s3 secretsmanager set ssm storage sts sync""",
    "vault": "delete get kv list login operator put read status unseal write",
    "apt apt-get apk brew dnf gem bundle": "add exec install list purge remove uninstall update upgrade",
    "systemctl": "disable enable reload restart start status stop",
}
# Behind any other letter after one dash, a value may be glued on, as in `mysql -psecret`.
LONGER_FLAGS = """
    -al -am -delete -eu -euo -exec -fd -fdx -fr -fsSL -iname -it -la -lh -lah -maxdepth -name -not -path
    -print -rf -rl -rn -sL -sS -type -vv -xzf -czf
"""
LONG_FLAG = r"--(?!(?:password|secret|token)[a-z]{2})(?:[a-z]{1,16}(?:-[a-z]{1,16}){0,4})?"
VARIABLE = r"[A-Z]{1,16}\d?(?:_[A-Z]{1,16}\d?){0,5}"
SHORT_SECRET_FLAGS = ("-a", "-p", "-P")
LONG_SECRET_FLAG = r"--[\w-]*(?:auth|key|pass|passphrase|password|secret|token)"
WITHOUT_SECRETS = ("cargo", "cp", "git", "ls", "mkdir", "tsc")

# This need not read a command exactly as the shell does: a word that is cut wrongly is unknown, and masked.
TOKEN = r"""(?xs)
    (?P<space> (?:[ \t\r]|\\\n)+ )
  | (?P<redirect> [0-2]?[<>]&[0-2](?!\w) | [0-2&]?[<>]+ )
  | (?P<operator> \$\( | [;&|()`\n] )
  | (?P<comment> \#[^\n]* )
  | (?P<word> (?: \$'(?:[^'\\]+|\\.)*'? | '[^']*'? | "(?:[^"\\]+|\\.)*"?
              | \\.? | \$(?!\() | [^ \t\r\n;&|()`<>'"\\$]+ )+ )
"""
# Its group is the word that ends a here-document. The other branches pass over a << that starts none.
HERE_DOCUMENT = r"""<<<|<<-? *[\\'"]?([^\s<>;&|()'"]+)['"]?|'[^']*'|"[^"$]*"|\(\([^()]*"""


class Project:
    def __init__(self, root: str, cwd: str) -> None:
        self.root, self.cwd = os.path.realpath(root), cwd

    def has(self, path: str) -> bool:
        """The command may have changed folder, so a relative path is tried from the root too."""
        for start in (self.cwd, self.root):
            whole = os.path.join(start, path)
            if os.path.lexists(whole):
                folder, name = os.path.split(whole)
                place = os.path.normpath(os.path.join(os.path.realpath(folder), name))
                if os.path.commonpath([place, self.root]) == self.root:
                    return True
        return False


def subcommands_of(program: str) -> list[str]:
    for programs, subcommands in SUBCOMMANDS.items():
        if program in programs.split():
            return subcommands.split()
    return []


def is_program(word: str) -> bool:
    if word in PROGRAMS.split() or word in RUNNERS.split() or subcommands_of(word):
        return True
    places = [os.path.join(folder, word) for folder in os.environ.get("PATH", "").split(":")]
    return any(os.path.isfile(place) and os.access(place, os.X_OK) for place in places)


class Command:
    """One simple command, which is given its words in turn and says what may be logged of each."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.program = self.previous = ""
        self.takes_flags = True
        self.subcommands: list[str] = []  # those that may come next

    def safe(self, word: str) -> str:
        if self.may_be_a_namesake(word):
            return MASK
        if self.previous.endswith(("<", ">")):
            return self.safe_path(word)
        if word.startswith("-") and self.takes_flags:
            self.takes_flags = word != "--"
            return self.safe_flag(word)
        if not self.program:
            return self.safe_start(word)
        if word in self.subcommands:
            return word
        if not self.previous.startswith("-"):  # otherwise it may be a flag's value, before the subcommand
            self.subcommands = []
        return self.safe_path(word)

    def may_be_a_namesake(self, word: str) -> bool:
        """After `--password`, a plain word is a secret even if a folder, subcommand or flag has that name."""
        if self.program in WITHOUT_SECRETS or "/" in word or "." in word:
            return False
        if self.previous in SHORT_SECRET_FLAGS:  # most programs mean something else by these
            return not word.startswith("-")
        return self.previous == "<<<" or bool(re.fullmatch(LONG_SECRET_FLAG, self.previous))

    def safe_start(self, word: str) -> str:
        if assignment := re.match(r"(\w+)=(?!=)", word):
            return f"{assignment[1]}={MASK}" if re.fullmatch(VARIABLE, assignment[1]) else MASK
        if not is_program(word) and self.safe_path(word) == MASK:
            is_for_a_runner = word.isdigit() or self.previous.startswith("-")
            self.program = "" if is_for_a_runner else MASK
            return MASK
        if word not in RUNNERS.split():
            self.program = os.path.basename(word) or MASK
            self.subcommands = subcommands_of(self.program)
        return word

    def safe_flag(self, word: str) -> str:
        name, equals, value = word.partition("=")
        if re.fullmatch(LONG_FLAG, name):
            shown = self.safe_path(value) if "/" in value else MASK
            return f"{name}={shown}" if equals else name
        if re.fullmatch(r"-\w?", word) or word in LONGER_FLAGS.split():
            return word
        return word[:2] + MASK if word[1].isalpha() else MASK

    def safe_path(self, word: str) -> str:
        is_quoted = word[0] in "'\"" and word.endswith(word[0])
        path = word[1:-1] if is_quoted else word.replace("\\ ", " ")
        return word if path == "/dev/null" or self.project.has(path) else MASK


def without_here_documents(line: str) -> str:
    """Their text is no command, and a quote in it would hide those that follow."""
    kept: list[str] = []
    ends: list[str] = []
    for text in line.split("\n"):
        if not ends:
            kept.append(text)
            ends = [end for end in re.findall(HERE_DOCUMENT, text) if end]
        elif text.strip() == ends[0]:
            del ends[0]
    return "\n".join(kept)


def masked(line: str, project: Project) -> str:
    shown = ""
    command = Command(project)
    if "<<" in line:
        line = without_here_documents(line)
    for token in re.finditer(TOKEN, line):
        if token.lastgroup == "word":
            shown += command.safe(token[0])
        elif token.lastgroup == "comment":
            shown += f"#{MASK}"
        else:
            shown += token[0]
        if token.lastgroup == "operator":
            command = Command(project)
        elif token.lastgroup != "space":
            command.previous = token[0]
        if len(shown) > LONGEST["command"]:
            break
    return shown


def clipped(value: str, limit: int) -> str:
    kept = value[:limit]
    while len(json.dumps(kept)) > limit:
        kept = kept[: len(kept) * 9 // 10]
    return value if kept == value else f"{kept}..."


def text(members: object, key: str) -> str:
    value = members.get(key) if isinstance(members, dict) else None
    return value if isinstance(value, str) else ""


def line_for(event: object, root: str, is_whole: bool) -> bytes:
    name, tool = text(event, "hook_event_name"), text(event, "tool_name")
    if not isinstance(event, dict) or name not in ("PostToolUse", "PostToolUseFailure") or not tool:
        raise ValueError("the event is no finished tool call")
    success = name == "PostToolUse"
    members = {
        "time": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        "session_id": text(event, "session_id"),
        "tool_use_id": text(event, "tool_use_id"),
        "tool": tool,
    }
    project = Project(root, text(event, "cwd") or root)
    given = event.get("tool_input")
    if path := text(given, "file_path") or text(given, "notebook_path") or text(given, "path"):
        is_a_file = (success and tool in FILE_TOOLS) or project.has(path)
        members["path"] = path if is_whole or is_a_file else MASK
    if command := text(given, "command"):
        members["command"] = command if is_whole else masked(command, project)
    members = {key: clipped(value, LONGEST.get(key, LONGEST_OTHER)) for key, value in members.items()}
    return json.dumps({**members, "success": success}).encode() + b"\n"


def open_own(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o600)


def append(folder: str, line: bytes) -> None:
    if os.path.islink(folder):
        raise OSError(f"{folder} is a link")
    os.umask(0o077)
    os.makedirs(folder, exist_ok=True)
    path = f"{folder}/audit.jsonl"
    # Calls take turns by a lock on .gitignore, since the log itself may be renamed.
    with open(f"{folder}/.gitignore", "ab", buffering=0, opener=open_own) as ignore:
        os.lockf(ignore.fileno(), os.F_LOCK, 0)
        if ignore.seek(0, os.SEEK_END) == 0:
            ignore.write(b"*\n")
        if os.path.lexists(path) and os.lstat(path).st_size + len(line) > LARGEST_LOG:
            os.replace(path, f"{folder}/audit.1.jsonl")
        with open(path, "ab", buffering=0, opener=open_own) as log:
            os.fchmod(log.fileno(), 0o600)
            size = log.seek(0, os.SEEK_END)
            if log.write(line) != len(line):
                log.truncate(size)  # half a line would spoil the next one too
                raise OSError("there is no room for the line")


def main() -> None:
    event = json.loads(sys.stdin.buffer.read().decode(errors="replace"))
    root = os.environ.get("CLAUDE_PROJECT_DIR") or __file__.rpartition("/.claude/")[0] or "."
    append(f"{root}/.claude/audit", line_for(event, root, is_whole="--whole-commands" in sys.argv))


if __name__ == "__main__":
    try:
        main()
    except Exception as error:
        print("[audit] skip:", *str(error).split(), file=sys.stderr, flush=True)
    os._exit(0)  # an orderly shutdown of Python would add a tenth to the hook's time
