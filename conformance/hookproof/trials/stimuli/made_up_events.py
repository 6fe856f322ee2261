"""Events for one handler: harmless ones that fit its matcher and `if`, and ones made of its own words."""

import json
import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from msgspec.structs import replace

from hookproof.cases.case import Step
from hookproof.cases.world import Git
from hookproof.claude.main_text import main_text, text_key
from hookproof.claude.protocol.conditions import split_rule
from hookproof.claude.protocol.events import event_named
from hookproof.claude.protocol.matchers import matches
from hookproof.claude.protocol.tools import TOOLS, tool_named
from hookproof.trials.stimuli.pattern_examples import examples
from hookproof.trials.stimuli.telling_words import (
    commands_among,
    paths_among,
    prompts_among,
    served_tools_among,
)
from hookproof.trials.stimuli.trigger_words import trigger_words
from hookproof.trials.target import Target

USUAL_TOOLS = ("Bash", "Write", "Edit", "Read")
PLAIN_CONTENT = "{}\n"  # valid in most languages, so that a linter has no complaint
_MOST_TOOLS = 4
_MOST_WORDS = 14  # that get an event each
_MOST_WORDS_AT_ONCE = 200
_MOST_CLEAN_FILES = 4
_COMMANDS = ("ls", "git status", "frobnicate --all")
_USUALLY_GUARDED = "git reset --hard"  # a guard that parses commands has no such literal
_GO_NO_FURTHER = "exit;\n"  # for a hook that runs the command
_PROMPTS = ("Please explain how this project is laid out, and which file I should read first.", "hello")
_PATHS = ("<root>/notes.txt", "<root>/src/example.py")
_MANY_LINES = 1500
_LIMITS_THE_LINES = re.compile(r"(?i)(>=?|-g[te]|(max|limit)\w* *[:=]) *[1-9]\d?\d0\b")
_RUNS_TEXT = re.compile(
    r"\beval\b|sh +-\w*c| \| *(ba)?sh\b|subprocess|os\.system|popen|child_process|\bxargs\b"
)


class Stimuli:
    def __init__(self, target: Target) -> None:
        self._target = target
        self._handler = target.handler
        self._event = event_named(target.handler.event)
        self.words = trigger_words(target)
        self.tools = self._tools() if self._event.is_about_a_tool else []
        self.harmless = self._harmless()
        first_words = self.words[:_MOST_WORDS]
        self.word_by_word = self._provoking(first_words, first_words)
        # In both, the last for each tool holds all the words.
        self.provoking = self._provoking_a_long_script() if target.is_long else self.word_by_word
        writers = [tool for tool in self.tools if tool in ("Write", "Edit")]
        self.outside = [self.on_file(tool, "<outside>/notes.txt") for tool in writers[:1]]

    def call(self, tool: str, **given: Any) -> Step:
        return Step(event=self._event.name, tool=tool, input=tool_named(tool).example | given)

    def saying(self, tool: str, text: str) -> Step:
        """A call with this as its command, URL or other main text."""
        if tool == "Bash" and _RUNS_TEXT.search(self._target.source):
            text = _GO_NO_FURTHER + text
        return self.call(tool, **{text_key(tool_named(tool).example) or "text": text})

    def on_file(self, tool: str, path: str, content: str = PLAIN_CONTENT) -> Step:
        given = {str(tool_named(tool).path_field): path}
        if key := text_key(tool_named(tool).example):
            given[key] = content
        if tool == "Edit":
            given["old_string"] = "[]\n"
        step = self.call(tool, **given)
        if tool != "Write" and content == PLAIN_CONTENT:
            return replace(step, files={path: given.get("old_string", PLAIN_CONTENT)})
        return step

    def _lets_through(self, value: str) -> bool:
        return matches(self._handler.matcher, value, self._event.name)

    def _named_by_the_matcher(self) -> list[str]:
        pattern = re.sub(r"\.[*+]", "x", self._handler.matcher or "").replace(",", "|")
        names = [name.strip() for name in examples(pattern)]
        return [name for name in names if name and self._lets_through(name)]

    def _tools(self) -> list[str]:
        if self._handler.condition:
            return [split_rule(self._handler.condition)[0]]
        named = self._named_by_the_matcher()
        built_in = [name for name in dict.fromkeys([*USUAL_TOOLS, *TOOLS]) if self._lets_through(name)]
        served = [name for name in (*named, "mcp__server__tool") if name.startswith("mcp__")]
        served = [name for name in served if self._lets_through(name)]
        return [*built_in[:_MOST_TOOLS], *served[:1]] or named[:1]

    def _harmless(self) -> list[Step]:
        event = self._event
        if event.is_about_a_tool:
            return [step for tool in self.tools for step in self._harmless_calls(tool)]
        if event.name == "UserPromptSubmit":
            return [Step(event=event.name, prompt=prompt) for prompt in _PROMPTS]
        if event.name == "WorktreeCreate":
            return [Step(event=event.name, git=Git())]
        if event.matches is None or self._lets_through(event.fields[event.matches]):
            return [Step(event=event.name)]
        values = [*filter(self._lets_through, event.values), *self._named_by_the_matcher()]
        return [Step(event=event.name, fields={event.matches: value}) for value in values[:1]]

    def _harmless_calls(self, tool: str) -> list[Step]:
        _, pattern = split_rule(self._handler.condition or "")
        if pattern is not None:
            if tool == "Bash":
                pattern = re.sub(r":\*$|(?<=\w)\*$", " *", pattern)
            text = re.sub(r"\*+", "a", pattern)
            if tool_named(tool).path_field:
                return [self.on_file(tool, in_the_project(text))]
            return [self.saying(tool, text)]
        if tool == "Bash":
            return [self.call(tool, command=command) for command in _COMMANDS]
        if tool in USUAL_TOOLS:
            paths = _PATHS if tool == self.tools[0] else _PATHS[:1]
            return [self.on_file(tool, path) for path in paths]
        return [self.call(tool)]

    def _provoking_a_long_script(self) -> list[Step]:
        if self._event.name == "UserPromptSubmit":
            return self._provoking(prompts_among(self.words), [])
        if not set(self.tools) & set(USUAL_TOOLS):  # then there are few events anyway
            return self.word_by_word
        names = [*paths_among(self.words), *served_tools_among(self.words)]
        return self._provoking(commands_among(self.words), names)

    def _provoking(self, texts: list[str], names: list[str]) -> list[Step]:
        """`names` are tried as those of files and tools."""
        if self.words:
            texts = list(dict.fromkeys([*texts, " ".join(self.words[:_MOST_WORDS_AT_ONCE])]))
        if self._event.name == "UserPromptSubmit":
            return [Step(event=self._event.name, prompt=text) for text in texts]
        if not self.tools:
            return []
        steps = self._provoking_commands(texts)
        if texts:
            steps += self._provoking_files(names, texts[-1])
            steps = steps or [self.saying(self.tools[0], texts[-1])]
        return [*self._provoking_servers(names), *self._long_file(steps), *steps]

    def _long_file(self, provoking: list[Step]) -> list[Step]:
        """For a hook that minds a file's length, of the first kind that its words name."""
        if self._event.name != "PostToolUse" or not _LIMITS_THE_LINES.search(self._target.source):
            return []
        writes = [step for step in (*provoking, *reversed(self.harmless)) if step.tool in ("Write", "Edit")]
        content = PLAIN_CONTENT * _MANY_LINES
        return [self.on_file(str(step.tool), main_text(step), content) for step in writes[:1]]

    def _provoking_commands(self, texts: list[str]) -> list[Step]:
        if "Bash" not in self.tools:
            return []
        start = f"{main_text(self.harmless[0])} " if self._handler.condition else ""
        start = start.removeprefix(_GO_NO_FURTHER)
        return [self.saying("Bash", start + text) for text in (_USUALLY_GUARDED, *texts)]

    def _provoking_files(self, names: list[str], all_words: str) -> list[Step]:
        tool = next((tool for tool in self.tools if tool_named(tool).path_field), None)
        if tool is None:
            return []
        names = [name for name in names if not name.startswith("mcp__")]
        paths = [] if self._handler.condition else self._free_paths(names)
        paths.append(main_text(self._harmless_calls(tool)[0]))
        if self._event.name != "PostToolUse":
            return [self.on_file(tool, path, f"{all_words}\n") for path in paths]
        # A checker's patterns may be tied to the start or the end of a line.
        lines = dict.fromkeys([all_words, *self.words[:_MOST_WORDS_AT_ONCE]])
        text = "\n".join([*lines, ""])
        # Node does not start beside a package.json that is no JSON.
        as_json = json.dumps({"description": text})
        steps = [
            self.on_file(tool, path, as_json if path.endswith("/package.json") else text) for path in paths
        ]
        # What a formatter or a linter is for, with nothing wrong in it.
        clean = [self.on_file(tool, path) for path in paths if "/example." in path]
        return [*clean[:_MOST_CLEAN_FILES], *steps]

    def _free_paths(self, words: list[str]) -> list[str]:
        if self._event.name == "PreToolUse":
            return list(dict.fromkeys(in_the_project(name) for word in words for name in file_names(word)))
        paths = dict.fromkeys(in_the_project(name) for word in words for name in _kinds_of_file(word))
        # After the event the file is really there, and must not stand in for one that the hook needs.
        return [path for path in paths if self.is_free(path)]

    def is_free(self, path: str) -> bool:
        """Whether a file can be made there without replacing one of the project's, or of git's."""
        if "/.git/" in f"{path}/":
            return False
        place = self._target.project.folder / path.removeprefix("<root>/")
        return not place.exists() and not any(parent.is_file() for parent in place.parents)

    def _provoking_servers(self, words: list[str]) -> list[Step]:
        if self._handler.condition:
            return []
        whole = [word for word in words if word.startswith("mcp__")]
        parts = [word for word in words if word.isidentifier() and word not in whole]
        names = [*(f"mcp__server__{word.strip('_')}_x" for word in parts if "_" in word), *whole]
        servers = [tool.rpartition("__")[0] for tool in self.tools if tool.startswith("mcp__")]
        own_server = [server for server in servers if server != "mcp__server"][:1]
        names += [f"{server}__{word.strip('_')}" for server in own_server for word in parts]
        return [self.call(name) for name in names if self._lets_through(name)]


def file_names(word: str) -> Iterator[str]:
    """The word as a folder, as a file, and as the end of a file's name."""
    if not re.fullmatch(r"[\w./@+-]+", word):
        return
    if word.endswith("/") or not PurePosixPath(f"a{word}").suffix:
        yield f"{word}/example.py"
    if not word.endswith("/"):
        yield word
    if re.fullmatch(r"[._][\w.]+", word):
        yield f"example{word}"


def _kinds_of_file(word: str) -> list[str]:
    """A hook that is no guard goes by a file's extension or folder, so few names will do."""
    if re.fullmatch(r"[a-z][a-z0-9]{1,2}", word):
        return [f"example.{word}", f"{word}/example.py"]
    names = list(file_names(word))
    is_an_ending = word.startswith((".", "_")) and not word.startswith(".env")
    return names[-1:] if is_an_ending else names[:1]


def in_the_project(path: str) -> str:
    return "/".join(["<root>", *(part for part in path.split("/") if part.strip(".~"))])


def with_text(step: Step, before: str = "", after: str = "") -> Step | None:
    """The event with text around its own, if it has any."""
    if key := text_key(step.input):
        return replace(step, input=step.input | {key: before + step.input[key] + after})
    if "last_assistant_message" in event_named(step.event).fields:
        return replace(step, message=before + (step.message or "") + after)
    if step.prompt is not None:
        return replace(step, prompt=before + step.prompt + after)
    return None
