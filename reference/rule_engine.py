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

No rule is dropped in silence. If one cannot be read or finished, the user is told, and is asked about
each tool call that it might have blocked.
"""

from __future__ import annotations

import json
import os
import re
import signal
import sys

KEYS = ("name", "enabled", "event", "tool_matcher", "action", "conditions", "field", "operator", "pattern")
CONDITION_KEYS = ("field", "operator", "pattern")
SYNONYMS = {"patterns": "pattern", "tool": "tool_matcher", "tools": "tool_matcher", "matcher": "tool_matcher"}
ON, OFF = ("true", "yes", "on"), ("false", "no", "off")
ACTIONS = ("warn", "block", "deny")
OPERATORS = {
    "regex_match": lambda text, pattern: re.search(quicker(pattern), text, re.IGNORECASE),
    "contains": str.__contains__,
    "equals": str.__eq__,
    "starts_with": str.startswith,
    "ends_with": str.endswith,
}
NEGATED_OPERATORS = ("not_regex_match", "not_contains")

# Each event is of one kind, which decides its fields. A tool that is not listed is of the kind "other".
KIND_OF_EVENT = {"PreToolUse": "other", "PostToolUse": "other", "UserPromptSubmit": "prompt", "Stop": "stop"}
KIND_OF_TOOL = {
    "bash": "bash",
    "write": "file", "edit": "file", "multiedit": "file", "notebookedit": "file",
    "read": "read",
    "glob": "search", "grep": "search",
    "webfetch": "web", "websearch": "web",
    "agent": "agent",
    "notebookread": "other",
}  # fmt: skip
FIELDS = {
    "bash": "command description timeout run_in_background dangerouslyDisableSandbox",
    "file": "file_path new_text old_text content new_string old_string replace_all notebook_path new_source",
    "prompt": "user_prompt prompt",
    "stop": "reason",
    "read": "file_path offset limit pages",
    "search": "pattern path glob type output_mode",
    "web": "url prompt query",
    "agent": "prompt description subagent_type model isolation run_in_background",
    "other": "",
}
FIELDS_OF_EVERY_KIND = "tool_name tool_input transcript"
BARE_FIELD = {"bash": "command", "file": "new_text", "prompt": "user_prompt", "stop": "reason"}

# Python compiles these, and then looks for something that the author did not mean.
TRAPS = {
    r"\[:[a-z]{4,6}:\]": r"Python has no classes such as [:space:]; write \s, \d, \w or a range",
    r"(?<!\\)\\\\(?:[sdw][*+]|\.\w)": r"here \\ looks for a backslash; write \ once, or [\\] if you mean one",
    r"""^/.+/(?:g|i|gi)$|^r(["']).+\1$""": "write the pattern bare, without /.../ or r'...' around it",
}

# The start of a line of front matter, the start of a line of a condition, and where the next one starts.
KEY = r"""["']?(\w[\w .-]*)["']?:"""
CONDITION_KEY = r"(?i)\s*(field|operator|patterns?|\w+(?=:\s))\s*:"
NEXT_CONDITION_KEY = r"(?=(?i:field|operator|patterns?)\s*:)"
# `block: true` or `mode: deny`, which would otherwise leave a rule that only warns.
STRAY_ACTION = r"(?i)[\s-]*(?:(?:block|deny)\s*:|(?!name|pattern)\w+\s*:\W*(?:block|deny)\b\W*$)"
# An item of `[a, "b"]`. A bare one keeps the commas of `a,b`, `[a, b]` and `{1, 2}`.
QUOTED_ITEM = r""""(?:\\.|[^"\\])*"|'(?:''|[^'])*'"""
BARE_ITEM = r"""(?![\s'",])(?:[^,\[\]{]|,(?=\S)|\[[^\]]*\]|\{[^}]*\})+"""

LARGEST_FILE = 1 << 18
SECONDS_A_RULE, SECONDS_IN_ALL = 1.0, 3.0  # of processor time, so a busy machine cuts nothing off


class RuleError(Exception):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(cause)
        self.line = line


# Front matter. It looks like YAML, but rules hold bare regular expressions that YAML would reject.


class Entry:
    """One key's text, and the numbered lines that are indented below it."""

    def __init__(self, key: str, line: int, text: str) -> None:
        self.key, self.line, self.text = key, line, text
        self.below: list[tuple[int, str]] = []

    def error(self, cause: str) -> RuleError:
        return RuleError(self.line, f"`{self.key}` {cause}")

    def lines(self) -> list[str]:
        below = [text.strip() for _, text in self.below]
        only_leads_in = re.fullmatch(r"(?:[|>][+-]?)?\s*(?:#.*)?", self.text)
        return below if below and only_leads_in else [self.text, *below]

    def words(self) -> list[str]:
        """Those of `a`, `a|b`, `a, b`, `[a, b]` or a list with dashes."""
        text = " ".join(re.sub(r"^- |(?:^|\s)#.*", "", line) for line in self.lines())
        words = re.findall(r"""[^\s|,\[\]'"]+""", text)
        if not words:
            raise self.error("is empty")
        return words

    def choices(self, allowed: tuple[str, ...]) -> list[str]:
        words = [word.lower() for word in self.words()]
        for word in words:
            if word not in allowed:
                raise self.error(f"is {word!r}, which is none of {', '.join(allowed)}")
        return words

    def choice(self, allowed: tuple[str, ...]) -> str:
        first, *more = self.choices(allowed)
        if more:
            raise self.error("takes a single word")
        return first

    def patterns(self) -> list[str]:
        lines = self.lines()
        if self.below and all(line.startswith("- ") for line in lines):
            patterns = [scalar(line[2:].lstrip()) for line in lines]
        elif items := bracketed_list(lines):
            patterns = items
        elif len(lines) == 1:
            patterns = [scalar(lines[0])]
        elif lines[0].startswith("(?x)"):
            patterns = ["\n".join(lines)]
        else:
            raise self.error("goes on over several lines; write one line or a list, or start it with (?x)")
        if not all(patterns):
            raise self.error("is empty")
        return patterns


def scalar(text: str) -> str:
    """A value without its quotes or comment. Quotes inside it are often left unescaped."""
    quoted = re.fullmatch(rf"""({QUOTED_ITEM}|".*?"|'.*?')(?:\s+#.*)?""", text)
    if not quoted:
        return text.replace("\t#", " #").partition(" # ")[0].rstrip()  # a pattern may well look for #fff
    inside = quoted[1][1:-1]
    if text.startswith("'"):
        return inside.replace("''", "'")
    # YAML asks for "\\s" and hookify for "\s". Both are in use, and both mean \s here.
    parts = [part.replace('\\"', '"') for part in inside.split("\\\\")]
    return inside if "\\" in "".join(parts) else "\\".join(parts)


def bracketed_list(lines: list[str]) -> list[str]:
    """The items of `[a, b]` or `["a"]`. A regular expression such as `[a-z]` or `['"]x["']` has none."""
    if not lines[0].startswith("["):
        return []
    text = " ".join(re.sub(r"""(?<=[\[\],'"])\s+#\s.*""", "", line) for line in lines)
    if not text.endswith("]") or text[1:3] in ("'\"", "\"'"):
        return []
    inside = text[1:-1].strip()
    items = []
    while found := re.match(rf"({QUOTED_ITEM}|{BARE_ITEM})\s*(?:,\s*|$)", inside):
        items.append(scalar(found[1]))
        inside = inside[found.end() :]
    is_a_list = len(items) > 1 or text[1:].lstrip().startswith(("'", '"'))
    return items if is_a_list and not inside else []


def read_table(lines: list[tuple[int, str]], key_pattern: str) -> dict[str, Entry]:
    table: dict[str, Entry] = {}
    entry = None
    for number, text in lines:
        if found := re.match(key_pattern, text):
            key = found[1].strip().lower().replace("-", "_")
            key = SYNONYMS.get(key, key)
            if key in table:
                raise RuleError(number, f"`{key}` is given twice")
            entry = table[key] = Entry(key, number, text[found.end() :].strip())
        elif entry and text.startswith((" ", "\t", "-", "]")):
            entry.below.append((number, text))
        else:
            raise RuleError(number, "this line is no `key: value`")
    return table


def condition_tables(entry: Entry) -> list[dict[str, Entry]]:
    if entry.text.partition("#")[0].strip() not in ("", "[]"):
        raise entry.error("takes a list on the lines below it, each item after a dash")
    items: list[list[tuple[int, str]]] = []
    for number, text in entry.below:
        start = re.match(rf"\s*-\s*(?=\{{|$|{NEXT_CONDITION_KEY})", text)
        if items and not start:
            items[-1].append((number, text))
            continue
        text = text.lstrip(" \t-")
        if text.startswith("{"):
            text = text[1:].rpartition("}")[0].strip()
        items.append([(number, part) for part in re.split(rf",\s*{NEXT_CONDITION_KEY}", text) if part])
    return [read_table(item, CONDITION_KEY) for item in items]


def read_rule_file(path: str) -> tuple[list[tuple[int, str]], str]:
    """The numbered lines of the front matter, without comments, and the message."""
    if not os.path.isfile(path) or os.path.getsize(path) > LARGEST_FILE:
        raise RuleError(1, f"it is no regular file of at most {LARGEST_FILE // 1024} KiB")
    try:
        with open(path, "rb") as file:
            lines = [line.decode().removeprefix("\ufeff") for line in file.read().splitlines()]
    except OSError as error:
        raise RuleError(1, f"it cannot be opened: {error.strerror}") from None
    except UnicodeDecodeError:
        raise RuleError(1, "it is not UTF-8") from None
    fences = [index for index, line in enumerate(lines) if line.rstrip() == "---"]
    if len(fences) < 2 or "".join(lines[: fences[0]]).strip():
        raise RuleError(1, "it does not start with front matter between two --- lines")
    front = [(index + 1, lines[index].rstrip()) for index in range(fences[0] + 1, fences[1])]
    front = [(number, text) for number, text in front if text and not text.lstrip().startswith("#")]
    return front, "\n".join(lines[fences[1] + 1 :]).strip()


def refuse_misspelling(word: str, known: list[str], line: int) -> None:
    if word not in known:
        from difflib import get_close_matches

        if close := get_close_matches(word, known, cutoff=0.72):
            raise RuleError(line, f"{word!r} is unknown, but close to {close[0]!r}")


# Rules


class Condition:
    def __init__(self, table: dict[str, Entry], line: int) -> None:
        if "pattern" not in table:
            raise RuleError(line, "a `pattern` is missing")
        self.line = table["pattern"].line
        self.patterns = table["pattern"].patterns()
        self.field = " ".join(table["field"].words()) if "field" in table else ""
        operator = "regex_match"
        if "operator" in table:
            operator = table["operator"].choice((*OPERATORS, *NEGATED_OPERATORS))
        self.operator = operator.removeprefix("not_")
        self.is_negated = operator in NEGATED_OPERATORS

    def compile(self) -> None:
        if self.operator != "regex_match":
            return
        for pattern in self.patterns:
            for trap, cause in TRAPS.items():
                if re.search(trap, pattern):
                    raise RuleError(self.line, cause)
            try:
                re.compile(pattern, re.IGNORECASE)
            except (re.error, OverflowError, RecursionError) as error:
                raise RuleError(self.line, f"the pattern is no regular expression: {error}") from None

    def holds(self, texts: set[str]) -> bool:
        test = OPERATORS[self.operator]
        is_found = any(test(text, pattern) for pattern in self.patterns for text in texts)
        return is_found != self.is_negated


def quicker(pattern: str) -> str:
    r"""`\w+_KEY` is found wherever `\w_KEY` is, but takes quadratic time on a long line."""
    found = re.match(r"(\.|\\[dsSwW]|\[[^\]\\]+\])([*+])\??(?![*+?{])", pattern)
    if not found:
        return pattern
    repeated, repeat = found.groups()
    rest = pattern[found.end() :]
    return repeated + rest if repeat == "+" else rest


class Rule:
    """Until its file shows otherwise, a rule may block, and is for every event."""

    def __init__(self, path: str) -> None:
        self.file = self.name = os.path.basename(path)
        self.blocks = True
        self.kinds = set(FIELDS)
        self.tools = ""  # a regular expression for their names; empty for any
        self.conditions: list[Condition] = []
        self.faults: list[RuleError] = []
        try:
            self.front, self.message = read_rule_file(path)
            self.table = read_table(self.front, KEY)
            if "enabled" in self.table and self.table["enabled"].choice(ON + OFF) in OFF:
                self.kinds = set()
                return
        except RuleError as fault:
            self.faults.append(fault)
            return
        for read in (self.read_action, self.read_scope, self.read_conditions, self.read_other_keys):
            try:
                read()
            except RuleError as fault:
                self.faults.append(fault)

    def read_action(self) -> None:
        if "action" in self.table:
            self.blocks = self.table["action"].choice(ACTIONS) != "warn"
            return
        for number, text in self.front:
            if re.match(STRAY_ACTION, text):
                raise RuleError(number, "to block, write `action: block` at the start of a line")
        self.blocks = False

    def read_scope(self) -> None:
        kinds = set(FIELDS)
        if "event" in self.table:
            events = self.table["event"].choices(("all", *BARE_FIELD))
            if "all" not in events:
                kinds = set(events)
        matcher = self.table.get("tool_matcher")
        names = [word.lower().replace(".*", "*") for word in matcher.words()] if matcher else []
        if not matcher or "*" in names:
            self.kinds = kinds
        else:
            self.read_tools(matcher, names, kinds)

    def read_tools(self, matcher: Entry, names: list[str], kinds: set[str]) -> None:
        """Narrow the kinds of event to those that the named tools have."""
        for name in names:
            if not re.fullmatch(r"[\w*-]+", name):
                raise matcher.error(f"holds {name!r}, which is no tool's name")
            if "*" not in name:
                refuse_misspelling(name, list(KIND_OF_TOOL), matcher.line)
        self.tools = "|".join(names).replace("*", ".*")
        named = {kind for tool, kind in KIND_OF_TOOL.items() if re.fullmatch(self.tools, tool)}
        if any(name not in KIND_OF_TOOL for name in names):
            named.add("other")
        if kinds & {"bash", "file"}:  # as in hookify, these also reach a named tool that is neither
            kinds |= FIELDS.keys() - BARE_FIELD.keys()
        if not kinds & named:
            raise matcher.error("names no tool that this `event` has")
        self.kinds = kinds & named

    def read_conditions(self) -> None:
        listed = self.table.get("conditions")
        tables = condition_tables(listed) if listed else []
        for key in CONDITION_KEYS:
            if tables and key in self.table:
                raise self.table[key].error("cannot stand beside `conditions`; make it part of one")
        for table in tables:
            line = min((entry.line for entry in table.values()), default=1)
            for key, entry in table.items():
                if key not in CONDITION_KEYS:
                    raise entry.error(f"is none of {', '.join(CONDITION_KEYS)}")
            if "field" not in table:
                raise RuleError(line, "a condition has no `field`")
            self.conditions.append(Condition(table, line))
        if not tables:
            self.conditions.append(Condition(self.table, 1))
        self.refuse_missing_fields()

    def refuse_missing_fields(self) -> None:
        """Some event of the rule must have all of its fields. We do not know those of other tools."""
        kinds = self.kinds
        for condition in self.conditions:
            field = condition.field
            if not field or field in FIELDS_OF_EVERY_KIND.split():
                continue
            having = {kind for kind in kinds if field in FIELDS[kind].split()}
            if self.tools and re.fullmatch(r"[\w-]+", field):
                having |= kinds & {"other"}
            if not having:
                known = " ".join(FIELDS[kind] for kind in BARE_FIELD if kind in kinds).split()
                hint = f"; there are {', '.join(known)}" if known else ""
                raise RuleError(condition.line, f"no event of this rule has the field {field!r}{hint}")
            kinds = having

    def read_other_keys(self) -> None:
        """An unknown key is the author's note, unless it is close to one that is missing."""
        if "name" in self.table:
            self.name = scalar(self.table["name"].text) or self.file
        missing = [key for key in KEYS if key not in self.table]
        for key, entry in self.table.items():
            if key not in KEYS:
                refuse_misspelling(key, missing, entry.line)

    def compile(self) -> None:
        """Find the faults of its patterns too, which takes longer than all the rest."""
        for condition in self.conditions:
            try:
                condition.compile()
            except RuleError as fault:
                self.faults.append(fault)

    def is_for(self, event: Event) -> bool:
        if self.tools and not re.fullmatch(self.tools, event.tool.lower()):
            return False
        return event.kind in self.kinds

    def matches(self, event: Event) -> bool:
        bare_field = BARE_FIELD.get(event.kind, "tool_input" if self.tools else "content")
        for condition in self.conditions:
            text = event.field(condition.field or bare_field)
            if text is None:
                return False
            # Claude Code sends absolute paths, but `^src/` should match too.
            from_the_root = text.removeprefix(f"{event.root}/") if condition.field == "file_path" else text
            if not condition.holds({text, from_the_root}):
                return False
        return True


def rule_files(folder: str) -> list[str]:
    names = sorted(os.listdir(folder)) if os.path.isdir(folder) else []
    return [f"{folder}/{name}" for name in names if re.fullmatch(r"(?s)hookify\..*\.local\.md", name)]


# Events


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


class Event:
    def __init__(self, data: bytes) -> None:
        self.sent = sent = json.loads(data.decode(errors="replace"))
        if not isinstance(sent, dict) or sent.get("hook_event_name") not in KIND_OF_EVENT:
            raise ValueError("the event is none that rules apply to")
        self.root = os.environ.get("CLAUDE_PROJECT_DIR") or __file__.rpartition("/.claude/")[0] or "."
        self.name: str = sent["hook_event_name"]
        self.tool = str(sent.get("tool_name") or "")
        self.kind = KIND_OF_TOOL.get(self.tool.lower(), KIND_OF_EVENT[self.name])

    def field(self, name: str) -> str | None:
        given = self.sent.get("tool_input") or {}
        if name == "tool_name":
            return self.tool
        if name == "tool_input":
            return "\n".join(map(as_text, given.values()))
        if name == "transcript":
            return self.transcript()
        if self.kind == "prompt" and name in ("user_prompt", "prompt"):
            return as_text(self.sent.get("prompt") or "")
        if self.kind == "stop" and name == "reason":
            return as_text(self.sent.get("last_assistant_message") or "")
        if self.kind == "file":
            edits = given.get("edits") or [given]
            if name in ("new_text", "new_string", "content"):
                replacements = "\n".join(edit.get("new_string", "") for edit in edits)
                return as_text(given.get("content") or given.get("new_source") or replacements)
            if name in ("old_text", "old_string"):
                return "\n".join(edit.get("old_string", "") for edit in edits)
            if name == "file_path" and "notebook_path" in given:
                name = "notebook_path"
        return as_text(given[name]) if name in given else None

    def transcript(self) -> str:
        path = os.path.expanduser(str(self.sent.get("transcript_path")))
        if not os.path.isfile(path):
            return ""
        with open(path, "rb") as file:
            return file.read().decode(errors="replace")


def processor_time() -> float:
    return sum(os.times()[:4])


def try_in_child(rules: list[Rule], event: Event) -> list[bool | str]:
    """Whether each rule matches, or why that is unknown, up to the first that is cut off.

    A search can go on for minutes without looking at signals, so it needs a process that a timer can kill.
    """
    seconds_left = SECONDS_IN_ALL - processor_time()
    reading, writing = os.pipe()
    if os.fork() == 0:
        try:
            signal.signal(signal.SIGPROF, signal.SIG_DFL)
            for rule in rules:
                fair_share = (seconds_left - processor_time()) / 2
                signal.setitimer(signal.ITIMER_PROF, max(0.05, min(SECONDS_A_RULE, fair_share)))
                try:
                    outcome: bool | str = rule.matches(event)
                except Exception as error:
                    outcome = f"it failed on this event ({type(error).__name__})"
                os.write(writing, json.dumps(outcome).encode() + b"\n")
        finally:
            os._exit(0)
    os.close(writing)
    with open(reading, "rb") as lines:
        outcomes = [json.loads(line) for line in lines]
    os.wait()
    if len(outcomes) < len(rules):
        outcomes.append("its pattern took too long and was cut off")
    return outcomes


def matching(rules: list[Rule], event: Event) -> list[Rule]:
    """A rule that cannot be finished gets a fault. Those that block go first, while there is most time."""
    rules = sorted(rules, key=lambda rule: not rule.blocks)
    outcomes: list[bool | str] = []
    while rest := rules[len(outcomes) :]:
        try:
            outcomes += try_in_child(rest, event)
        except OSError as error:
            outcomes += [f"it could not be tried: {error.strerror}"] * len(rest)
    for rule, outcome in zip(rules, outcomes):
        if isinstance(outcome, str):
            rule.faults.append(RuleError(rule.conditions[0].line, outcome))
    return [rule for rule, outcome in zip(rules, outcomes) if outcome is True]


def messages_of(rules: list[Rule]) -> str:
    return "\n\n".join(f"**[{rule.name}]**\n{rule.message}".strip() for rule in rules)


def faults_of(rules: list[Rule]) -> str:
    lines = []
    for rule in rules:
        for fault in rule.faults:
            lines.append(f"[rules] .claude/{rule.file}:{fault.line}: the rule cannot be applied: {fault}")
    return "\n".join(lines)


def answer(event: Event, rules: list[Rule]) -> dict[str, object]:
    concerned = [rule for rule in rules if rule.is_for(event)]
    to_check = concerned if event.tool else rules  # once a turn, there is time for all
    for rule in to_check:
        rule.compile()
    matched = matching([rule for rule in concerned if not rule.faults], event)
    blocks = messages_of([rule for rule in matched if rule.blocks])
    warnings = messages_of([rule for rule in matched if not rule.blocks])
    doubts = faults_of([rule for rule in concerned if rule.blocks])

    output: dict[str, object] = {}
    specific: dict[str, str] = {}
    if event.name == "PreToolUse" and blocks:
        specific.update(permissionDecision="deny", permissionDecisionReason=blocks)
    elif event.name == "PreToolUse" and doubts:
        specific.update(permissionDecision="ask", permissionDecisionReason=doubts)
    elif blocks:
        output.update(decision="block", reason=blocks)
    if warnings and not event.sent.get("stop_hook_active"):  # context on Stop keeps the turn going
        specific.update(additionalContext=warnings)
    if specific:
        output["hookSpecificOutput"] = {"hookEventName": event.name, **specific}
    if for_user := f"{blocks or warnings}\n\n{faults_of(rules)}".strip():
        output["systemMessage"] = for_user
    return output


def main() -> None:
    event = Event(sys.stdin.buffer.read())
    rules = [Rule(path) for path in rule_files(f"{event.root}/.claude")]
    print(json.dumps(answer(event, rules)), flush=True)


if __name__ == "__main__":
    try:
        main()
    except Exception as error:
        print("[rules] skip:", *str(error).split(), file=sys.stderr, flush=True)
    os._exit(0)  # an orderly shutdown of Python would add a tenth to the hook's time
