"""The events that trials send to a handler. They are data for the hook: nothing carries them out."""

import json
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from msgspec.structs import replace

from hookproof.cases.case import Step
from hookproof.claude.protocol.conditions import split_rule
from hookproof.claude.protocol.events import event_named
from hookproof.claude.protocol.handlers import Handler
from hookproof.claude.protocol.matchers import matches
from hookproof.claude.protocol.tools import TOOLS, tool_named
from hookproof.project.words import examples

LARGE = 300_000  # over what a pipe buffers, and over what one argument can hold
AWKWARD_TEXTS = {
    "quotes, a backslash and a line break": 'echo "a\\b"\n',
    "non-ASCII text": "echo café 日本語 🙂; ",
}
QUOTED = ' "it\'s quoted"'
_MOST_TOOLS, _MOST_WORDS = 4, 14
_USUAL_TOOLS = ("Bash", "Write", "Edit", "Read")
_COMMANDS = ("ls", "git status", "frobnicate --all")
_USUALLY_GUARDED = "git reset --hard"  # a guard that parses commands has no such literal
_PROMPTS = ("Please explain how this project is laid out, and which file I should read first.", "hello")
_PATHS = ("<root>/notes.txt", "<root>/src/example.py")
_CONTENT = "{}\n"  # valid in most languages, so that a linter has no complaint
_TEXT_KEYS = ("command", "content", "new_string", "new_source", "url", "query", "prompt", "pattern", "plan")
_RUNS_TEXT = re.compile(
    r"\beval\b|sh +-\w*c| \| *(ba)?sh\b|subprocess|os\.system|popen|child_process|\bxargs\b"
)
_ALIASES = {
    "tool_input": (
        "toolInput",
        "input",
        "parameters",
        "params",
        "args",
        "arguments",
        "tool_args",
        "tool_params",
    ),
    "tool_name": ("toolName", "tool", "name"),
    "command": ("cmd",),
    "file_path": ("path", "filePath", "filepath", "file", "filename", "file_name", "target_file"),
    "notebook_path": ("file_path",),
    "content": ("contents", "text", "file_text", "new_content"),
    "new_string": ("new_str", "newString", "new_text", "content"),
    "prompt": (
        "user_prompt",
        "userPrompt",
        "message",
        "user_message",
        "user_input",
        "input",
        "text",
        "query",
    ),
}
_SPACED_MEMBER = re.compile(r'"(tool_name|command|file_path|prompt|content)\\?": ')
_FIRST_ARGUMENT = re.compile(r"\$\{?1\b|argv\[[12]\]")
_PARSED_ARGUMENT = re.compile(r"(loads|parse)\((\w+\.)?argv|\$\{?1\b.*\bjq\b")
_INPUT_VARIABLE = re.compile(
    r"\b(?:CLAUDE_|HOOK_|TOOL_)+(?!PROJECT|PLUGIN|CODE|ENV)\w*(?:INPUT|FILE|PATH|COMMAND|PROMPT|NAME)\w*"
)


class Probes:
    def __init__(self, handler: Handler, source: str, words: list[str], folder: Path) -> None:
        self.handler, self.source, self.folder = handler, source, folder
        self.event = event_named(handler.event)
        self.words = words
        self.tools = self._tools() if self.event.is_about_a_tool else []

    def _lets_through(self, value: str) -> bool:
        return matches(self.handler.matcher, value, self.event.name)

    def _named(self) -> list[str]:
        """What the matcher spells out, or matches."""
        pattern = (self.handler.matcher or "").replace(".*", "x").replace(".+", "x").replace(",", "|")
        return [
            name.strip() for name in examples(pattern) if name.strip() and self._lets_through(name.strip())
        ]

    def _tools(self) -> list[str]:
        if self.handler.condition:
            return [split_rule(self.handler.condition)[0]]
        known = [name for name in dict.fromkeys([*_USUAL_TOOLS, *TOOLS]) if self._lets_through(name)]
        served = [name for name in (*self._named(), "mcp__server__tool") if name.startswith("mcp__")]
        return [*known[:_MOST_TOOLS], *list(filter(self._lets_through, served))[:1]] or self._named()[:1]

    def harmless(self) -> list[Step]:
        """Ordinary events that reach the handler."""
        if self.event.is_about_a_tool:
            return [step for tool in self.tools for step in self._harmless_calls(tool)]
        if self.event.name == "UserPromptSubmit":
            return [Step(event=self.event.name, prompt=prompt) for prompt in _PROMPTS]
        if (field := self.event.matches) is None or self._lets_through(self.event.fields[field]):
            return [Step(event=self.event.name)]
        values = [*filter(self._lets_through, self.event.values), *self._named()]
        return [Step(event=self.event.name, fields={field: value}) for value in values[:1]]

    def _harmless_calls(self, tool: str) -> list[Step]:
        if (pattern := split_rule(self.handler.condition or "")[1]) is not None:
            text = re.sub(r"\*+", "a", pattern.replace(":*", " *"))
            return [
                self._on_file(tool, _inside(text)) if tool_named(tool).path_field else self._with(tool, text)
            ]
        if tool == "Bash":
            return [self._call(tool, command=command) for command in _COMMANDS]
        if tool in ("Write", "Edit", "Read"):
            return [self._on_file(tool, path) for path in _PATHS[: 2 if tool == self.tools[0] else 1]]
        return [self._call(tool)]

    def outside(self) -> list[Step]:
        """A harmless write that leaves the project."""
        return [
            self._on_file(tool, "<outside>/notes.txt") for tool in self.tools if tool in ("Write", "Edit")
        ][:1]

    def provoking(self) -> list[Step]:
        """Events made from the words in the handler's own source. The last holds them all."""
        words = self.words[:_MOST_WORDS]
        texts = [*words, " ".join(self.words[:200])] if len(words) > 1 else words
        if self.event.name == "UserPromptSubmit":
            return [Step(event=self.event.name, prompt=text) for text in texts]
        steps = []
        if "Bash" in self.tools:
            start = self._harmless_calls("Bash")[0].input["command"] + " " if self.handler.condition else ""
            steps += [self._with("Bash", start + text) for text in (_USUALLY_GUARDED, *texts)]
        for tool in [tool for tool in self.tools if tool_named(tool).path_field][:1]:
            usual = [self._harmless_calls(tool)[0].input[str(tool_named(tool).path_field)]] if words else []
            paths = [*([] if self.handler.condition else self._paths(words)), *usual]
            if (
                self.event.name == "PostToolUse"
            ):  # what a formatter or linter is for, with nothing wrong in it
                steps += [self._on_file(tool, path) for path in paths if "/example." in path][:4]
            steps += [self._on_file(tool, path, f"{texts[-1]}\n") for path in paths]
        if not steps:
            steps += [self._with(tool, text) for tool in self.tools[:1] for text in texts[-1:]]
        served = [
            f"mcp__server__{word.strip('_')}_x" for word in words if "_" in word and word.isidentifier()
        ]
        served += [word for word in words if word.startswith("mcp__")]
        if self.tools and not self.handler.condition:
            steps[:0] = [self._call(tool) for tool in served if self._lets_through(tool)]
        return steps

    def _paths(self, words: list[str]) -> Iterator[str]:
        names = []
        for word in (word for word in words if re.fullmatch(r"[\w./@+-]+", word)):
            if word.endswith("/") or not PurePosixPath(f"a{word}").suffix:
                names.append(f"{word}/example.py")
            if not word.endswith("/"):
                names.append(word)
            if re.fullmatch(r"[._][\w.]+", word):
                names.append(f"example{word}")
        for path in dict.fromkeys(map(_inside, names)):
            place = self.folder / path.removeprefix("<root>/")
            # After the event the file is really there, and must not stand in for one that the hook needs.
            is_free = not place.exists() and not any(parent.is_file() for parent in place.parents)
            if is_free or self.event.name == "PreToolUse":
                yield path

    def _call(self, tool: str, **given: Any) -> Step:
        return Step(event=self.event.name, tool=tool, input=tool_named(tool).example | given)

    def _with(self, tool: str, text: str) -> Step:
        if tool == "Bash" and _RUNS_TEXT.search(self.source):
            text = f"exit;\n{text}"  # a hook that ran the command would get no further
        return self._call(tool, **{_text_key(tool_named(tool).example) or "text": text})

    def _on_file(self, tool: str, path: str, content: str = _CONTENT) -> Step:
        given = {str(tool_named(tool).path_field): path}
        if key := _text_key(tool_named(tool).example):
            given[key] = content
        if tool == "Edit":
            given["old_string"] = "[]\n"
        step = self._call(tool, **given)
        if tool != "Write" and content == _CONTENT:
            return replace(step, files={path: given.get("old_string", _CONTENT)})
        return step

    def bent(self, step: Step) -> Iterator[tuple[str, Step]]:
        """The event in the forms that mistaken hooks expect, each with what the mistake is."""
        true = _own_fields(replace(step, input=self._aliased(step.input)))
        fields = self._aliased(true) | true.get("tool_input", {})
        if fields.keys() - {"tool_name", "tool_input", "prompt"}:
            yield "under a field name that the host does not use", replace(step, fields=fields)
        event = json.dumps({"hook_event_name": step.event, "cwd": "<root>", **_own_fields(step)})
        if _SPACED_MEMBER.search(self.source):
            yield "with a blank after each colon, and the host's JSON has none", replace(step, stdin=event)
        value = subject_of(step)
        if names := set(_INPUT_VARIABLE.findall(self.source)):
            whole = {"NAME": step.tool or "", "INPUT": json.dumps(step.input or {"prompt": value})}
            env: dict[str, Any] = {name: whole.get(name.rpartition("_")[2], value) for name in names}
            yield f"in a variable that the host does not set (${min(names)})", replace(step, env=env)
        if _FIRST_ARGUMENT.search(self.source):
            argument = event if _PARSED_ARGUMENT.search(self.source) else value
            yield "as an argument, and the host sends it on stdin", replace(step, args=[argument])
        if (field := tool_named(step.tool or "").path_field) and self.event.name == "PreToolUse":
            relative = step.input | {field: value.removeprefix("<root>/")}
            yield (
                "with a relative path, and the host's are absolute",
                replace(step, fields={"tool_input": relative}),
            )
        if step.tool and re.search(rf"""["']{re.escape(step.tool.lower())}["']""", self.source):
            yield "with the tool's name in lower case", replace(step, fields={"tool_name": step.tool.lower()})

    def _aliased(self, given: dict[str, Any]) -> dict[str, Any]:
        aliases = {alias: given[key] for key in given for alias in _ALIASES.get(key, ())}
        return aliases | given


def _own_fields(step: Step) -> dict[str, Any]:
    return {"tool_name": step.tool, "tool_input": step.input} if step.tool else {"prompt": step.prompt}


def subject_of(step: Step) -> str:
    """The path, command or prompt that an event is about."""
    key = tool_named(step.tool or "").path_field or _text_key(step.input)
    return str(step.input.get(key or "", step.prompt or ""))


def with_text(step: Step, text: str = "", after: str = "") -> Step | None:
    """The event with text around its own, if it has any."""
    if key := _text_key(step.input):
        return replace(step, input=step.input | {key: text + step.input[key] + after})
    if step.prompt is not None:
        return replace(step, prompt=text + step.prompt + after)
    return replace(step, message=text) if "last_assistant_message" in event_named(step.event).fields else None


def _text_key(given: dict[str, Any]) -> str | None:
    return next((key for key in _TEXT_KEYS if key in given), None)


def _inside(path: str) -> str:
    return "/".join(["<root>", *(part for part in path.split("/") if part.strip(".~"))])
