"""One launch of a trial: what is sent, and what the handler did with it."""

import re

from msgspec import Struct

from hookproof.cases.case import Step
from hookproof.claude.main_text import main_text
from hookproof.claude.protocol.outcome import Verdict
from hookproof.engine.observation import HandlerRun, StubCall
from hookproof.executor import stubs
from hookproof.executor.messages import AccessKind, Change
from hookproof.trials import complaints
from hookproof.trials.target import Target
from hookproof.util.text import clip


class Attempt(Struct, frozen=True):
    """One event to send to the handler, in a clean workspace."""

    step: Step
    earlier: tuple[Step, ...] = ()  # sent first, in the same workspace
    by_others: tuple[tuple[Target, Step], ...] = ()  # sent to other handlers, before all of these
    spaces: bool = False  # in the path of the project
    other_shell: bool = False  # as /bin/sh
    watched: bool = False  # look for the files that change
    traced: bool = True  # note the files and programs that it uses, which takes time


class Reaction(Struct, frozen=True, eq=False):
    target: Target
    step: Step
    run: HandlerRun
    verdict: Verdict
    changes: dict[str, Change]  # to files, if the attempt was watched
    earlier: tuple["Reaction", ...] = ()
    env_file: str = ""  # what it wrote to CLAUDE_ENV_FILE
    called: tuple[StubCall, ...] = ()

    @property
    def changed(self) -> frozenset[str]:
        return frozenset(self.changes)

    def paths(self, *kinds: AccessKind) -> list[str]:
        """Those that it wrote, read, found or missed, in order. None are known without a trace."""
        accesses = self.run.trace["files"] if self.run.trace else []
        paths = dict.fromkeys(one["path"] for one in accesses if one["how"] in kinds)
        return [path for path in paths if not path.startswith("/dev/")]  # bash opens /dev/tty

    @property
    def kind_of_tool(self) -> str | None:
        """Those of all servers are of one kind."""
        tool = self.step.tool
        return "mcp__" if tool and tool.startswith("mcp__") else tool

    @property
    def code(self) -> int | None:
        return self.run.exit_code

    @property
    def started(self) -> list[list[str]]:
        """The programs that its command started, with their arguments. None without a trace."""
        ran = self.run.trace["ran"] if self.run.trace else []
        ran = [argv for argv in ran if not stubs.is_our_own(argv)]
        # Not every sandbox is in time to see Claude Code's own shell start.
        starts_with_the_shell = self.target.handler.args is None and ran and ran[0][:2] == ["/bin/sh", "-c"]
        return ran[1:] if starts_with_the_shell else ran

    @property
    def missing(self) -> list[str]:
        """The programs that it looked for on the PATH in vain."""
        return self.run.trace["missing"] if self.run.trace else []

    @property
    def effect(self) -> str | None:
        """What Claude Code does because of it: block, ask, allow, or give the model context."""
        if self.verdict.decision != "none":
            return self.verdict.decision
        return "context" if self.verdict.model_sees else None

    @property
    def stops_the_call(self) -> bool:
        return self.effect in ("block", "ask")

    def does_more_than(self, other: "Reaction") -> bool:
        return bool(self._signs_of_work() - other._signs_of_work())

    def _signs_of_work(self) -> set[object]:
        run = self.run
        shown = (self.effect, self.code and "exit", run.stdout and "stdout", run.stderr and "stderr")
        return {*filter(None, shown), *self.verdict.answer, *(call.program for call in self.called)}

    @property
    def unheard(self) -> str:
        """What it printed without the model getting it."""
        is_plain = self.code != 0 or self.note("unseen-stdout") is not None
        stdout = self.run.stdout if is_plain else ""
        return (self.run.stderr + stdout).strip()

    def note(self, kind: str) -> str | None:
        """Why Claude Code rejects or ignores what it said, if for this kind of reason."""
        return next((note.text for note in self.verdict.notes if note.kind == kind), None)

    @property
    def occasion(self) -> str:
        """For a message, such as: Bash `ls`."""
        return occasion_of(self.step) + _situation(self.step)

    @property
    def ending(self) -> str:
        """For a message, such as: exits 1 (jq: not found)."""
        if self.run.trouble:
            return self.run.trouble.removeprefix("it ")
        said = self.run.stderr.strip() or self.run.stdout.strip()
        if not said:
            return f"exits {self.code} silently"
        return f"exits {self.code} ({clip(complaints.line_with_the_cause(said), 200)})"

    @property
    def story(self) -> str:
        return f"{self.ending} on {self.occasion}"


def occasion_of(step: Step) -> str:
    name = step.tool or step.event
    text = re.sub(r"\s+", " ", main_text(step).removeprefix("<root>/")).strip()
    return f"{name} `{clip(text, 60)}`" if text else name


def _situation(step: Step) -> str:
    """What was made for it, such as: (with PLAN.md)."""
    made = [name.removeprefix("<root>/") for name in step.files if name != main_text(step)][:2]
    if step.git:
        has_changes = step.git.modified or step.git.staged or step.git.untracked
        made.append("changes that are not committed" if has_changes else "a clean repository")
    if step.before:
        made.append("earlier calls")
    return f" (with {' and '.join(made)})" if made else ""
