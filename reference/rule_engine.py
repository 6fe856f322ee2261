#!/usr/bin/env python3
r"""Rule engine (PreToolUse, PostToolUse, UserPromptSubmit, Stop): warn or block by rules in Markdown.

A rule is a file .claude/hookify.NAME.local.md, as the hookify plugin writes it. Its body is the message.

    ---
    name: no-sudo
    event: bash
    pattern: \bsudo\s
    action: block
    ---
    Ask the user to run this.
"""

# Importing json and signal takes longer than applying twenty rules, so their C halves stand in.
import _json
import _signal  # type: ignore[import-not-found]
import gc
import os
import re
import sys
from types import SimpleNamespace

Table = dict[str, str]

KIND_OF_EVENT = {"PreToolUse": "tool", "PostToolUse": "tool", "UserPromptSubmit": "prompt", "Stop": "stop"}
KIND_OF_TOOL = {"Bash": "bash", "Write": "file", "Edit": "file", "MultiEdit": "file", "NotebookEdit": "file"}
BARE_FIELD = {"bash": "command", "file": "new_text", "prompt": "user_prompt", "stop": "reason"}
FIELDS = (
    "command file_path new_text old_text content user_prompt transcript "
    "new_string old_string replace_all description timeout run_in_background prompt reason tool_name"
)
OPERATORS = ("regex_match", "contains", "not_contains", "equals", "starts_with", "ends_with")
SECONDS_A_RULE, SECONDS_IN_ALL = 1.0, 3.0  # of processor time, so a busy machine cuts nothing off
CUT_OFF = "its pattern took too long and was cut off"
LONG_TEXT = 400  # a search of more characters than this may go on for minutes without checking for signals


class LongTextError(Exception):
    """The search needs a process that can be killed."""


def scalar(key: str, value: str) -> str:
    """A value without its quotes or comment."""
    quote = value[:1]
    if quote in ("'", '"'):
        # Quotes inside a value are often left unescaped, so it ends at the first one that can end it.
        inner = quote + value[1:].replace("\\\\", "__").replace("''" if quote == "'" else '\\"', "__")
        for end in range(1, len(value)):
            rest = value[end + 1 :]
            if inner[end] == quote and (not rest or (rest[0].isspace() and rest.lstrip()[0] == "#")):
                return unescaped(value[1:end], quote)
    comment = " # " if key == "pattern" else " #"  # a pattern may well look for #fff
    return value.replace("\t#", " #").partition(comment)[0].rstrip()


def unescaped(text: str, quote: str) -> str:
    r"""YAML asks for "\\s" and hookify for "\s". Both are in use, and both mean \s here."""
    if quote == "'":
        return text.replace("''", "'")
    parts = [part.replace('\\"', '"') for part in text.split("\\\\")]
    return text if "\\" in "".join(parts) else "\\".join(parts)


def parse(text: str) -> tuple[Table, list[Table], str]:
    """The settings, conditions and message of a rule file."""
    first, *lines = text.lstrip().split("\n")
    end = [*map(str.rstrip, lines), "---"].index("---")
    if first.rstrip() != "---" or end == len(lines):
        raise ValueError("it does not start with front matter between two --- lines")
    settings: Table = {}
    conditions: list[Table] = []
    table, section, key = settings, "", ""
    for line in lines[:end]:
        entry = line.strip()
        if not entry or entry[0] == "#":
            continue
        if line[0] not in " \t-":
            table, section = settings, entry.partition(":")[0].rstrip()
        elif section == "conditions" and entry[0] == "-":
            conditions.append(table := {})
            entry = entry[1:].lstrip()
            entry = entry[1:-1].strip() if entry[:1] + entry[-1:] == "{}" else entry
        elif key == "pattern" and not entry.startswith(("field:", "operator:")):
            table[key] = f"{table.get(key, '').lstrip('|>-')} {entry}".lstrip()  # it goes on in this line
            continue
        elif section != "conditions":
            continue
        is_list = table is not settings and "," in entry
        for member in re.split(r", *(?=(?:field|operator|pattern):)", entry) if is_list else [entry]:
            key, _, value = map(str.strip, member.partition(":"))
            table[key] = scalar(key, value)
    return settings, conditions, "\n".join(lines[end + 1 :]).strip()


def choice(table: Table, key: str, allowed: tuple[str, ...]) -> str:
    """The value of a key that has a fixed set of them. The first is its default."""
    value = table.get(key, allowed[0]).lower()
    if value not in allowed:
        raise ValueError(f"`{key}` is {value!r}, which is none of {', '.join(allowed)}")
    return value


def read_json(text: str) -> object:
    """json.loads(), by the scanner behind it. That is private, so json itself has the last word."""
    hooks = dict.fromkeys(("object_hook", "object_pairs_hook", "array_hook"))
    options = SimpleNamespace(strict=True, parse_int=int, parse_float=float, parse_constant=float, **hooks)
    try:
        value, end = _json.make_scanner(options)(text, 0)  # type: ignore[arg-type]
        if not text[end:].strip():
            return value
    except Exception:
        pass
    import json

    return json.loads(text)


class Event:
    def __init__(self, data: bytes) -> None:
        event = read_json(data.decode(errors="replace"))
        if not isinstance(event, dict) or event.get("hook_event_name") not in KIND_OF_EVENT:
            raise ValueError("the event is none that rules apply to")
        self.name: str = event["hook_event_name"]
        self.tool = str(event.get("tool_name") or "")
        self.kind = KIND_OF_TOOL.get(self.tool, KIND_OF_EVENT[self.name])
        self.is_retry = bool(event.get("stop_hook_active"))
        self.transcript_path = os.path.expanduser(str(event.get("transcript_path")))
        given = event.get("tool_input") or {}
        self.fields = fields = {key: str(value) for key, value in given.items()} | {"tool_name": self.tool}
        if self.kind == "file":
            edits = given.get("edits") or [given]
            new = "\n".join(edit.get("new_string", "") for edit in edits)
            new = fields.get("content") or fields.get("new_source") or new
            old = "\n".join(edit.get("old_string", "") for edit in edits)
            fields.update(new_text=new, new_string=new, content=new, old_text=old, old_string=old)
            fields.setdefault("file_path", fields.get("notebook_path", ""))
        elif self.kind == "prompt":
            fields["user_prompt"] = fields["prompt"] = event.get("prompt") or ""
        elif self.kind == "stop":
            fields["reason"] = event.get("last_assistant_message") or ""

    def field(self, name: str) -> "str | None":
        if name == "transcript" and name not in self.fields:
            self.fields[name] = ""
            if os.path.isfile(self.transcript_path):
                with open(self.transcript_path, "rb") as file:
                    self.fields[name] = file.read().decode(errors="replace")
        return self.fields.get(name)


def holds(operator: str, pattern: str, text: str) -> bool:
    if operator == "regex_match":
        return bool(re.search(pattern, text, re.IGNORECASE))
    if operator in ("contains", "not_contains"):
        return (pattern in text) == (operator == "contains")
    if operator == "equals":
        return text == pattern
    return text.startswith(pattern) if operator == "starts_with" else text.endswith(pattern)


def apply(path: str, event: Event, in_child: bool) -> tuple[str, str]:
    """The action and message of the rule in this file, or two empty strings if it does not match."""
    if not os.path.isfile(path):
        raise ValueError("it is no regular file")
    with open(path, "rb", buffering=0) as file:
        text = file.read().decode().removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    settings, conditions, message = parse(text)
    if choice(settings, "enabled", ("true", "yes", "on", "false", "no", "off")) in ("false", "no", "off"):
        return "", ""
    kind, action = (
        choice(settings, "event", ("all", *BARE_FIELD)),
        choice(settings, "action", ("warn", "block")),
    )
    tools = settings.get("tool_matcher", "").replace("|", " ").replace(",", " ").split()
    bare = {"field": BARE_FIELD.get(event.kind, "content"), "pattern": settings.get("pattern", "")}
    tests = []
    for condition in conditions or [bare]:
        field, pattern = condition.get("field"), condition.get("pattern")
        if not field or not pattern:
            raise ValueError("a `pattern` is missing" if field else "a condition has no `field`")
        if kind != "all" and not tools and field not in FIELDS.split():  # other tools have other inputs
            raise ValueError(f"there is no field {field!r}")
        tests.append((choice(condition, "operator", OPERATORS), pattern, field))
    is_for_event = kind in ("all", event.kind) or (event.kind == "tool" and event.tool in tools)
    if not is_for_event or (tools and "*" not in tools and event.tool not in tools):
        return "", ""
    for operator, pattern, field in tests:
        value = event.field(field)
        if value and len(value) > LONG_TEXT and operator == "regex_match" and not in_child:
            raise LongTextError
        if value is None or not holds(operator, pattern, value):
            return "", ""
    return action, f"**[{settings.get('name') or os.path.basename(path)}]**\n{message}".strip()


def cut_off(*_: object) -> None:
    raise TimeoutError(CUT_OFF)


def attempt(path: str, event: Event, spent: float, in_child: bool) -> tuple[str, str]:
    """Apply a rule under a timer. Its signal raises an exception here, and kills a child."""
    _signal.signal(_signal.SIGPROF, _signal.SIG_DFL if in_child else cut_off)
    _signal.setitimer(_signal.ITIMER_PROF, max(0.05, min(SECONDS_A_RULE, (SECONDS_IN_ALL - spent) / 2)))
    try:
        return apply(path, event, in_child)
    except LongTextError:
        raise
    except Exception as error:
        return "bad", str(error)
    finally:
        _signal.setitimer(_signal.ITIMER_PROF, 0)


def attempt_in_child(paths: list[str], event: Event, spent: float) -> list[tuple[str, str]]:
    """The outcomes of these rules, up to the first that is cut off."""
    reading, writing = os.pipe()
    if os.fork() == 0:
        with open(writing, "wb") as records:
            for path in paths:
                record = " ".join(attempt(path, event, spent, in_child=True)).replace("\0", "")
                records.write(record.encode(errors="replace") + b"\0")
                records.flush()
        os._exit(0)
    os.close(writing)
    with open(reading, "rb") as received:
        outcomes = [record.partition(" ")[::2] for record in received.read().decode().split("\0")[:-1]]
    os.wait()
    return outcomes if len(outcomes) == len(paths) else [*outcomes, ("bad", CUT_OFF)]


def apply_all(paths: list[str], event: Event) -> list[tuple[str, str]]:
    outcomes: list[tuple[str, str]] = []
    while rest := paths[len(outcomes) :]:
        spent = sum(os.times()[:4])
        try:
            outcomes.append(attempt(rest[0], event, spent, in_child=False))
        except LongTextError:
            outcomes += attempt_in_child(rest, event, spent)
    return outcomes


def answer(event: Event, blocks: str, warnings: str, faults: str) -> dict[str, object]:
    output: dict[str, object] = {}
    specific: Table = {}
    if blocks and event.name == "PreToolUse":
        specific.update(permissionDecision="deny", permissionDecisionReason=blocks)
    elif blocks:
        output.update(decision="block", reason=blocks)
    if warnings and not event.is_retry:  # context on Stop keeps the turn going, so it is given once
        specific.update(additionalContext=warnings)
    if specific:
        output["hookSpecificOutput"] = {"hookEventName": event.name, **specific}
    if for_user := "\n\n".join(filter(None, (blocks or warnings, faults))):
        output["systemMessage"] = for_user
    return output


def decide() -> dict[str, object]:
    event = Event(sys.stdin.buffer.read())
    root = os.environ.get("CLAUDE_PROJECT_DIR") or __file__.rpartition("/.claude/")[0] or "."
    folder = f"{root}/.claude"
    names = sorted(os.listdir(folder)) if os.path.isdir(folder) else []
    names = [name for name in names if name.startswith("hookify.") and name[8:].endswith(".local.md")]
    said: dict[str, list[str]] = {"block": [], "warn": [], "bad": []}
    for name, (action, text) in zip(names, apply_all([f"{folder}/{name}" for name in names], event)):
        if action:
            said[action].append(f"[rules] .claude/{name} is left out: {text}" if action == "bad" else text)
    return answer(event, *map("\n\n".join, said.values()))


if __name__ == "__main__":
    gc.disable()  # a collection in the child would make it copy every page
    try:
        decision = decide()
    except Exception as error:
        decision = {}
        print("[rules] skip:", *str(error).split(), file=sys.stderr, flush=True)
    if decision:
        import json
    print(json.dumps(decision) if decision else "{}", flush=True)
    os._exit(0)  # an orderly shutdown of Python would add a tenth to the hook's time
