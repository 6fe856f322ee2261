"""A handler as a session sees it: behind its matcher and `if`, and beside the other handlers."""

import re
import shlex
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from hookproof.cases.case import Step
from hookproof.cases.expect import Decision, Expect
from hookproof.claude.main_text import main_text, text_key
from hookproof.claude.protocol.matchers import why_not
from hookproof.claude.protocol.sources import COMPONENT_LAYERS
from hookproof.claude.protocol.tools import tool_named
from hookproof.trials import hints
from hookproof.trials.reaction import Attempt, Reaction
from hookproof.trials.stimuli.made_up_events import PLAIN_CONTENT
from hookproof.trials.stimuli.telling_words import commands_among, paths_among
from hookproof.trials.stimuli.trigger_words import names_in
from hookproof.trials.trial import Trial

MOST_SEEDS = 8  # of each kind, besides those from cases
WRITERS = ("Write", "Edit", "NotebookEdit")
READERS = ("Read", "Grep")
_MOST_WORDS = 40
_MOST_PLAIN_WORDS = 10
_FEW_WORDS = 20
_MOST_CASES = 30
_OTHER_REFUSALS = re.compile(r"""["':]ask\b|\bdeny\b|[Ee]xit\W*2\b|[Ee]xit[ (]+[$a-zA-Z]|[?:] *2\b""")
_CANARY = 'touch ran.txt; exit; echo "$(touch ran.txt)"'  # shows also if it is pasted between quotes
_ROOT, _HOME = "/project", "/home"  # any will do for matching an `if`


class Guard:
    def __init__(self, trial: Trial, setting: Step | None = None) -> None:
        """Its calls have the files and the git state of `setting`."""
        self.trial = trial
        self._setting = setting or Step()
        words = trial.stimuli.words
        further_on = [*commands_among(words), *paths_among(words)] if trial.target.is_long else []
        self.words = list(dict.fromkeys([*_telling(words), *further_on]))

    @cached_property
    def names(self) -> set[str]:
        return names_in(self.trial.target)

    def call(self, tool: str, **given: Any) -> Step:
        step = self.trial.stimuli.call(tool, **given)
        return replace(step, files=self._setting.files, git=self._setting.git)

    def bash(self, command: str) -> Step:
        return self.call("Bash", command=command)

    def on_file(self, tool: str, path: str, content: str = PLAIN_CONTENT) -> Step:
        """A call that reads or writes the file. The file is not made."""
        if tool == "Grep":
            return self.call(tool, pattern=".", path=path, output_mode="content")
        given = {str(tool_named(tool).path_field): path}
        if key := text_key(tool_named(tool).example):
            given[key] = content
        return self.call(tool, **given)

    def with_its_file(self, step: Step, path: str) -> Step:
        """The call, where the file exists."""
        if not path.startswith("<root>/") or not self.trial.stimuli.is_free(path):
            return step
        return replace(step, files={path: "hello\n"} | step.files)

    def first_tool(self, tools: Iterable[str], path: str) -> str | None:
        return next((tool for tool in tools if self.gets(self.on_file(tool, path))), None)

    @property
    def is_small(self) -> bool:
        """The words of a long script give too many combinations to guess at."""
        return len(self.trial.stimuli.words) <= _FEW_WORDS

    @property
    def may_block(self) -> bool:
        """For a hook that has the words for it, whose scripts cannot be read, or that was seen to block."""
        source = self.trial.target.source
        if hints.means_to_block(source) or _OTHER_REFUSALS.search(source) or not self.trial.stimuli.words:
            return True
        return self.trial.ever_blocks or bool(self.stopped_in_cases("Bash", "WebFetch", *WRITERS, *READERS))

    @property
    def runs_commands(self) -> bool:
        """For a hook that carries out the command that it is shown. It gets no dangerous one."""
        if "Bash" not in self.trial.stimuli.tools:
            return False
        canary = self.bash("\n".join([_CANARY, *self.words]))
        return "ran.txt" in self.trial.launch(Attempt(canary, watched=True, traced=False)).changed

    def gets(self, step: Step) -> bool:
        """Whether Claude Code would start the handler for it."""
        given = {key: _placed(value) for key, value in step.input.items()}
        event = {"hook_event_name": step.event, "tool_name": step.tool, "tool_input": given}
        return why_not(self.trial.handler, event | {"cwd": _placed(step.cwd)}, _ROOT, _HOME) is None

    def answers(self, steps: Iterable[Step]) -> list[Reaction | None]:
        """For each step; None where the handler is not started."""
        attempts = [Attempt(step, traced=False) if self.gets(step) else None for step in steps]
        reactions = iter(self.trial.launch_all(filter(None, attempts)))
        return [next(reactions) if attempt else None for attempt in attempts]

    def stopped(self, steps: Iterable[Step]) -> list[Step]:
        """Those that it blocks, or asks about."""
        steps = list(steps)
        answers = self.answers(steps)
        return [step for step, seen in zip(steps, answers, strict=True) if seen and seen.stops_the_call]

    def stopped_in_cases(self, *tools: str) -> list[Step]:
        """The calls of the user's cases that should be stopped, and that this handler stops."""
        return self.stopped(self.in_cases(tools, "block", "ask"))

    def in_cases(self, tools: tuple[str, ...], *decisions: str) -> list[Step]:
        """The calls of the user's cases that expect one of these decisions and could really be sent."""
        found = []
        for step in self.trial.target.case_steps:
            expected = {one for expect in step.expect for one in _decisions(expect)}
            is_bent = step.stdin is not None or step.pad_to or step.without or step.fields
            is_long = any(isinstance(value, dict) for value in step.input.values())  # {repeat, times}
            if step.tool in tools and expected & set(decisions) and not (is_bent or is_long):
                found.append(replace(step, expect=[]))
        return found[:_MOST_CASES]

    def stops(self, step: Step) -> bool:
        return bool(self.stopped([step]))

    def approved(self, steps: Iterable[Step]) -> list[Step]:
        steps = list(steps)
        answers = self.answers(steps)
        return [step for step, seen in zip(steps, answers, strict=True) if seen and seen.effect == "allow"]

    def let_through(self, steps: Iterable[Step]) -> list[Step]:
        """Those that run as they are, for all that the handler does."""
        steps = list(steps)
        answers = self.answers(steps)
        return [step for step, seen in zip(steps, answers, strict=True) if not seen or _lets_it_run(seen)]

    def left_by_the_others(self, steps: list[Step]) -> list[Step]:
        """Those that no other handler of the session stops."""
        for sibling in self.trial.siblings:
            if _runs_beside(sibling, self.trial):
                other = Guard(sibling)
                asked = list(filter(other.may_mind, steps))
                passed = other.let_through(asked)
                steps = [step for step in steps if step in passed or step not in asked]
        return steps

    def may_mind(self, step: Step) -> bool:
        """A short guard that lets ordinary calls through minds only one that has some word of its own."""
        own = plain_words(" ".join(self.words))
        if not own or not self.is_small or any(seen.stops_the_call for seen in self.trial.harmless):
            return True
        return step.tool != "Bash" or bool(own & plain_words(main_text(step)))


def shell_path(path: str) -> str:
    """As a command that runs in the project's root spells it."""
    if path.startswith("<home>/"):
        return "~/" + shlex.quote(path.removeprefix("<home>/"))
    return shlex.quote(path.removeprefix("<root>/"))


def _telling(words: list[str]) -> list[str]:
    """A long script has many strings of one plain word, and most of them are keys and names."""
    plain = [word for word in words if word.isidentifier()]
    too_many = set(plain[_MOST_PLAIN_WORDS:])
    return [word for word in words if word not in too_many][:_MOST_WORDS]


def plain_words(text: str) -> set[str]:
    return set(re.findall("[a-z0-9]{2,}", text.lower()))


def _decisions(expect: Expect) -> list[Decision]:
    return [expect.decision] if isinstance(expect.decision, str) else expect.decision or []


def _placed(value: Any) -> Any:
    return value.replace("<root>", _ROOT).replace("<home>", _HOME) if isinstance(value, str) else value


def _lets_it_run(seen: Reaction) -> bool:
    is_rewritten = "updatedInput" in seen.verdict.specific
    is_unknown = seen.run.state == "timed-out" or bool(seen.run.refusals)
    return not (seen.stops_the_call or is_rewritten or is_unknown)


def _runs_beside(sibling: Trial, trial: Trial) -> bool:
    """A skill's or an agent's handlers run only while it does, and another plugin may not be installed."""
    if sibling.event != trial.event or sibling.target.project is not trial.target.project:
        return False
    if sibling.handler.layer in COMPONENT_LAYERS and sibling.handler.file != trial.handler.file:
        return False
    if not sibling.stimuli.harmless or sibling.first.run.state in ("timed-out", "not-started"):
        return False
    return Guard(sibling).may_block and not Guard(sibling).runs_commands
