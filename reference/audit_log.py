#!/usr/bin/env python3
"""Audit log (PostToolUse, PostToolUseFailure): one JSON line for each tool call.

The log is .claude/audit/audit.jsonl. It holds paths and commands, never file content or tool output.
"""

import json
import os
import re
import sys
import time

MASK = "***"
# One shell word, or a string in escaped quotes. An open quote runs to the end of the line.
VALUE = (
    r"""\\".*?\\"|(?:\$?'[^']*'|"(?:\\.|[^"\\])*"|['"].*)(?:[^\s;&|,}'"]|['"](?=\w))*"""
    r"""|(?:\\.|[^\s;&|'"]|'[^\s']+'|"[^\s",:]+")+"""
)
NAME = (
    r"(?i:pass(?:w(?:or)?d|phrase|code)?|pwd?|secret|token|key|auth|cred(?:ential)?|signature|salt|dsn"
    r"|(?<![a-z])(?:pat|sig|pin|otp|jwt|session_?id))s?(?![a-z])"
)
NAME_HINTS = "pass pw secret token key auth cred sig salt dsn pat= pin= otp jwt session"
NAME_END = r"[\w-]{0,40}(?i:(?<!file)(?<!path)(?<!dir)(?<!name)(?<!stdin))"  # TOKEN_FILE is no secret
LATER = r"\b(?:[^;|\n]|\\\n){0,400}?\s"  # further on in the same command

# Group 1 of a pattern is the secret. Compiling a pattern takes longer than all the rest of the hook,
# so that is done only if the command holds one of its hints.
SECRETS = [
    ("private", r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----((?s:.*?))(?:-----END|\Z)"),
    ("@", r"://[^\s/:'\"]*:(?!\d+/)([^\s'\"]{1,400})@"),
    ("@", r"https?://([\w.%-]{1,400})@"),
    ("hooks", r"(?:hooks\.slack\.com/\w+|/api/webhooks)/([\w/-]+)"),
    ("authorization cookie",
        r"""(?i)(?:authorization|cookie)[\\'"]*[:=][ \\'"]*(?:(?:basic|bearer|token) +)?([^'"\n]+)"""),
    ("bearer", r"(?i)\bbearer +([\w.~+/=-]{8,})"),
    (NAME_HINTS, rf"""{NAME}(?:{NAME_END}[\\'"\]]*(?:=| = )|[\\'"]* ?: *(?![:/]))({VALUE})"""),
    (NAME_HINTS, rf"(?:\s--?|\bset(?:env)? +(?:-\w+ )?[^\s=]{{0,80}}?)[\w-]{{0,40}}?{NAME} +(?!-)({VALUE})"),
    ("password identified", r"(?i)(?:password|identified(?: with \w+)? by) +('[^']+')"),
    ("curl http wget smb",
        r"\s(?:-[a-zA-Z]*[uU]|-a|--(?:proxy-)?user)[ =]*['\"]?[\w.@\\-]*[:%](?!//)"
        rf"([^'\"\n;|]*(?=['\"](?:\s|$))|{VALUE})"),
    ("curl", rf"curl{LATER}(?:-b|--cookie) +({VALUE})"),
    ("mysql maria 7z rar", rf"\b(?:mysql\w*|mariadb|7za?|(?:un)?rar){LATER}-p({VALUE})"),
    ("sshpass login mongo twine", rf"\b(?:sshpass|login|mongo\w*|twine){LATER}-p *({VALUE})"),
    ("zip sqlcmd mosquitto", rf"\b(?:(?:un)?zip|sqlcmd|mosquitto_\w+){LATER}-P *({VALUE})"),
    ("redis", rf"redis-cli{LATER}(?:-a|(?i:auth)) +({VALUE})"),
    ("ldap security", rf"\b(?:ldap\w+|security){LATER}-w +({VALUE})"),
    ("openssl", rf"openssl{LATER}-[kK] +({VALUE})"),
    ("secret", rf"secret set{LATER}(?:-b|--body|--value)[ =]+({VALUE})"),
    ("htpasswd", rf"htpasswd +-\w*b\w* +(?:[^\s;&|]+ +){{1,4}}({VALUE})"),
    ("pass login sudo secret",
        r"\b(?:echo|printf) +([^|;\n]{1,400}?) *\|[^|;\n]{0,200}?(?:passw|login|sudo -S|secret)"),
    ("<<<", rf"(?:passw|login|sudo -S|secret)[^|;\n]{{0,200}}?<<< *({VALUE})"),
    ("ghp_ gho_ ghu_ ghs_ ghr_ _pat_ glpat- sk- k_live k_test xox xapp- npm_ pypi- hf_ whsec_ shpat_ _v1_",
        r"(?<![\w/-])((?:gh[pousr]_|\w{1,8}_pat_|glpat-|sk-|[sr]k_(?:live|test)_|xox.-|xapp-|pypi-|whsec_|shpat_"
        r"|do._v1_)[\w-]{12,}|(?:npm|hf)_[A-Za-z0-9]{20,})"),
    ("akia asia aiza eyj ya29. sg. hvs.",
        r"\b(A[KS]IA[A-Z0-9]{12,}|(?:AIza|eyJ|ya29\.|SG\.|hvs\.)[\w.-]{16,})"),
]  # fmt: skip


def without_here_documents(command: str) -> str:
    """The body of a here-document is usually a file's content."""
    lines = command.split("\n")
    last_seen = {line.strip(): number for number, line in enumerate(lines)}
    kept: list[str] = []
    ends: list[str] = []
    for number, line in enumerate(lines):
        if not ends:
            kept.append(line)
            words = re.findall(r"""(?<!<)<<-? *[\\'"]?([^\s<>;&|()'"]+)""", line)
            ends = [word for word in words if last_seen.get(word, 0) > number]
        elif line.strip() == ends[0]:
            kept += [MASK, ends.pop(0)]
    return "\n".join(kept)


def hide_secret(found: re.Match[str]) -> str:
    secret = found[1].strip('"')
    is_reference = secret.startswith("$(") or (secret[:1] == "$" and re.fullmatch(r"\$\{?[A-Z_]+\}?", secret))
    if is_reference or not secret:
        return found[0]
    return found.string[found.start() : found.start(1)] + MASK + found.string[found.end(1) : found.end()]


def hide_if_random(found: re.Match[str]) -> str:
    """A key mixes both cases and makes few words. Commit ids, paths and long names do not."""
    text = found[0]
    mixed = min(sum(map(str.isupper, text)), sum(map(str.islower, text))) > len(text) / 7
    if mixed and re.search(r"[^/_-]{12}", text) and len(re.sub(r"[A-Z]?[a-z]{3,}", "", text)) > len(text) / 2:
        return MASK
    return text


def masked(command: str) -> str:
    if "<<" in command:
        command = without_here_documents(command)
    lowered = command.lower()
    for hints, pattern in SECRETS:
        if any(hint in lowered for hint in hints.split()):
            command = re.sub(pattern, hide_secret, command)
    if any(len(word) >= 20 and not word.islower() for word in command.split()):
        for run in (r"[\w+/-]{20,}", r"[\w+-]{20,}"):  # a slash may be base64, or end a folder's name
            command = re.sub(run, hide_if_random, command, flags=re.ASCII)
    return command


def text(members: object, key: str) -> str:
    value = members.get(key) if isinstance(members, dict) else None
    return value if isinstance(value, str) else ""


def append(folder: str, line: bytes) -> None:
    if os.path.islink(folder):
        raise OSError(f"{folder} is a link")
    os.umask(0o077)
    os.makedirs(folder, exist_ok=True)
    flags = os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW | os.O_NONBLOCK
    with open(os.open(f"{folder}/audit.jsonl", flags | os.O_APPEND, 0o600), "r+b", buffering=0) as log:
        os.lockf(log.fileno(), os.F_LOCK, 0)
        os.fchmod(log.fileno(), 0o600)
        if not os.path.exists(f"{folder}/.gitignore"):
            with open(f"{folder}/.gitignore", "xb") as ignore:
                ignore.write(b"*\n")
        size = log.seek(0, os.SEEK_END)
        if log.write(line) != len(line):
            log.truncate(size)  # half a line would spoil the next one too
            raise OSError("there is no room for the line")


def main() -> None:
    event = json.loads(sys.stdin.buffer.read().decode(errors="replace"))
    name, tool = text(event, "hook_event_name"), text(event, "tool_name")
    if name not in ("PostToolUse", "PostToolUseFailure") or not tool:
        raise ValueError("the event is no finished tool call")
    entry = {
        "time": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        "session_id": text(event, "session_id"),
        "tool_use_id": text(event, "tool_use_id"),
        "tool": tool,
        "success": name == "PostToolUse",
    }
    given = event.get("tool_input")
    if path := text(given, "file_path") or text(given, "notebook_path") or text(given, "path"):
        entry["path"] = path
    if command := text(given, "command"):
        entry["command"] = masked(command)
    root = os.environ.get("CLAUDE_PROJECT_DIR") or __file__.rpartition("/.claude/")[0] or "."
    append(f"{root}/.claude/audit", json.dumps(entry).encode() + b"\n")


if __name__ == "__main__":
    try:
        main()
    except Exception as error:
        print("[audit] skip:", *str(error).split(), file=sys.stderr, flush=True)
    os._exit(0)  # an orderly shutdown of Python would add a tenth to the hook's time
