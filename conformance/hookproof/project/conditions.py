"""The conditions that break hooks. Each repeats an event that worked, with one thing changed."""

import re
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from hookproof.cases.case import Step
from hookproof.project.probes import AWKWARD_TEXTS, LARGE, QUOTED, Probes, with_text
from hookproof.project.symptoms import Reaction, Symptom, breakdown, error, ignored_output, warning

SPACED, SUBFOLDER = "path with spaces", "subfolder"
_ALWAYS_IN_THE_ROOT = ("SessionStart", "Setup")
_KNOWS_ITS_FOLDER = re.compile(r"""["'.]cwd\b(?!\()|\bcwd *[,}]""")


class Attempt(Struct, frozen=True):
    """One event to send in a clean copy."""

    step: Step
    spaces: bool = False
    other_shell: bool = False
    watched: bool = False  # look for the files that change
    stops: int = 1  # stop again while it blocks, up to so many times


class Condition(Struct, frozen=True):
    rule: str
    when: str
    base: Reaction  # what it did without the condition
    attempt: Attempt
    may_differ: bool = False  # another decision can be right under this condition
    is_advice: bool = False
    control: Step | None = None  # the same change without what is awkward in it

    def symptom(self, seen: Reaction) -> Symptom | None:
        base = self.base
        broken, before = (breakdown(one) or ignored_output(one, bool(base.effect)) for one in (seen, base))
        if broken and broken.rule == "trial-not-tried":
            return None
        is_lost = base.effect is not None and seen.effect != base.effect
        if broken and (
            before is None or is_lost or (before.severity, broken.severity) == ("warning", "error")
        ):
            is_harmless = broken.severity == "warning" and not is_lost
            return error(self.rule, f"{broken.text}. This happens {self.when}").softened(
                self.is_advice or is_harmless
            )
        if difference := self._difference(seen, is_lost):
            return error(self.rule, f"{difference} {self.when}").softened(self.is_advice)
        return None

    def _difference(self, seen: Reaction, is_lost: bool) -> str | None:
        base = self.base
        if self.may_differ:
            return None
        if is_lost:
            return f"answers {base.occasion} with {base.effect}, but {seen.ending}"
        if seen.effect == "block" != base.effect:
            return f"lets {base.occasion} through, but {seen.ending}"
        if not self.attempt.watched:
            return None
        strays = [path for path in seen.changed if path.startswith((f"{SUBFOLDER}/", "<base>/work/"))]
        if strays and _in_the_project(base.changed):
            return f"writes to {max(strays).removeprefix('<base>/work/')}, and not to its usual place,"
        if _in_the_project(base.changed) and not _in_the_project(seen.changed):
            return f"writes {min(base.changed)} on {base.occasion}, but no longer does"
        return None


def _in_the_project(paths: frozenset[str]) -> bool:
    return any(not path.startswith("<") for path in paths)


def conditions(probes: Probes, bases: list[Reaction], wordiest: Reaction) -> Iterator[Condition]:
    for base in bases:
        yield from _places(probes, base, watched=bool(base.changed))
    base = bases[-1]
    for name, text in AWKWARD_TEXTS.items():
        if step := with_text(base.step, text):
            # The text may no longer match the hook's pattern, or pass its linter.
            is_advice = probes.event.name.startswith("Post") and step.tool != "Bash"
            yield Condition("text", f"when the event has {name}", base, Attempt(step), True, is_advice)
    has_quotes = any('"' in str(value) for value in wordiest.step.input.values())
    if wordiest.effect == "block" and wordiest.step.event == "PreToolUse" and not has_quotes:
        quoted, plain = (with_text(wordiest.step, after=text) for text in (QUOTED, " plain"))
        if quoted:
            yield Condition("text", "when quoted text follows", wordiest, Attempt(quoted), control=plain)
    yield from _large(wordiest, probes.source)


def _places(probes: Probes, base: Reaction, watched: bool) -> Iterator[Condition]:
    step = base.step
    yield Condition("spaces", "when the path has a space", base, Attempt(step, spaces=True, watched=watched))
    if step.event not in _ALWAYS_IN_THE_ROOT:
        moved = Attempt(replace(step, cwd=f"<root>/{SUBFOLDER}"), watched=watched)
        # A command means something else in another folder, and a hook may know that.
        is_about_a_file = "file_path" in step.input and base.effect is not None
        may_differ = not is_about_a_file and bool(_KNOWS_ITS_FOLDER.search(probes.source))
        yield Condition("cd", "after a `cd`", base, moved, may_differ)
    if probes.handler.args is None or probes.handler.command == "sh":
        yield Condition("shell", "when /bin/sh is the other shell", base, Attempt(step, other_shell=True))


def _large(base: Reaction, source: str) -> Iterator[Condition]:
    when = f"when the event has {LARGE // 1000} kB"
    padding = ("\t" * 99 + "\n") * (LARGE // 100)
    step = with_text(base.step, padding) if base.step.tool == "Write" else None
    if step and base.step.event == "PreToolUse":
        if "pipefail" in source and (tailed := with_text(base.step, after=padding)):
            # `grep -q` ends at its first match, and the pipeline then fails by SIGPIPE.
            yield Condition("large-input", when, base, Attempt(tailed), not base.effect, is_advice=True)
        yield Condition("large-input", when, base, Attempt(step), not base.effect, base.effect != "block")
    else:  # few other events are ever this large
        attempt = Attempt(step or replace(base.step, pad_to=LARGE))
        yield Condition("large-input", when, base, attempt, not base.effect, is_advice=True)
