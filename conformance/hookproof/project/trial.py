"""The trial of one handler: harmless events, provoking ones, and then the same under awkward conditions."""

import re
from collections.abc import Generator, Iterator

from msgspec import Struct
from msgspec.structs import replace

from hookproof.check.vocabulary import BLOCK
from hookproof.claude.protocol.events import STOP_CAP, STOPS
from hookproof.claude.protocol.matchers import exact_names
from hookproof.claude.protocol.tools import tool_named
from hookproof.project.conditions import Attempt, conditions
from hookproof.project.probes import Probes, subject_of
from hookproof.project.symptoms import (
    HARD_WORDS,
    SOFT_WORDS,
    Reaction,
    Symptom,
    breakdown,
    error,
    has_a_bug,
    ignored_output,
    lacks_surroundings,
    warning,
)
from hookproof.project.words import without_text

# Yields what to launch next, is sent how that went, and returns what it found.
Rounds = Generator[list[Attempt], list[Reaction], list[Symptom]]

_GUARDS = ("PreToolUse", "PermissionRequest", "UserPromptSubmit")
_EXITS_1 = re.compile(r"""\b(exit|exitCode|return|SystemExit)[ (=]+(1\b|f?["'])""")
_SET_E = re.compile(r"\bset +-\w*e|errexit|^#!.* -\w*e", re.MULTILINE)
_ENDS_ON_A_TEST = re.compile(r"(&&|\bgrep\b).*(\n.*){0,3}\n[})]\Z|(&&|\bgrep\b).*\Z")
_READS_THE_CALL = re.compile(r"file_path|notebook_path")
_LOOKS_AT_THE_PROJECT = re.compile(
    r"\b(git|glob|listdir|exists\w*|is_?(file|dir))\b|(\[|test) +(! +)?-[efsdx] "
)
_RUNS_OR_READS = re.compile(
    r"\b(make|npm|npx|pnpm|yarn|bun|cargo|go|pytest|unittest|ruff|mypy|tsc|eslint|grep|find|ls|diff|cmp"
    r"|wc|subprocess|child_process|open|read_text)\b|\b(python3?|node|sh|bash) +\S|\./\w"
    r'|readFileSync\((?!0)|(if +!?|^) *"".*(then|\|\|)',
    re.MULTILINE,
)
_NEEDS_THE_NETWORK = re.compile(r"\b(np[mx]|pnpm|yarn|bunx?|uvx?|pip3?x?|curl|wget|fetch|urlopen|requests)\b")
_BRANCHES = re.compile(r"\b(if|case|while|for)\b(?! __name__)|\|\||&&")
_THE_STOP_FLAG = re.compile(r"^.*(stop_?hook_?active|\bactive\b).*", re.IGNORECASE | re.MULTILINE)


class _Seen(Struct):
    harmless: list[Reaction]
    provoked: list[Reaction] = []

    def usual(self, seen: Reaction) -> Reaction:
        """What it did with a harmless event of the same kind."""
        return next((one for one in self.harmless if one.step.tool == seen.step.tool), self.harmless[0])

    @property
    def triggers(self) -> list[Reaction]:
        """The provoking events that it acted on, blocks first."""
        found = [one for one in self.provoked if one.effect and one.effect != self.usual(one).effect]
        return sorted(found, key=lambda one: one.effect != "block")

    @property
    def likeliest(self) -> list[Reaction]:
        """The provoking events, first those that took it down another path."""

        def traces(one: Reaction) -> tuple[object, ...]:
            return one.code, bool(one.run.stdout), bool(one.run.stderr), bool(one.changed)

        working = [one for one in self.provoked if not (breakdown(one) or one.effect)]
        return sorted(
            working,
            key=lambda one: (traces(one) == traces(self.usual(one)), "/example" not in subject_of(one.step)),
        )

    @property
    def ever_blocks(self) -> bool:
        return any(one.effect in ("block", "ask") for one in (*self.harmless, *self.provoked))


class Trial:
    def __init__(self, probes: Probes, has_other_shell: bool, seems_idle: bool) -> None:
        self.has_other_shell, self.seems_idle = has_other_shell, seems_idle
        self.probes, self.handler, self.source = probes, probes.handler, probes.source
        self.event = probes.handler.event
        self.means_to_block = bool(BLOCK.search(self.source))

    def run(self) -> Rounds:
        """The first error, since the rest would follow from it, or else one warning of each kind."""
        found: list[Symptom] = []
        for stage in self._stages():
            found += yield from stage
            if errors := [symptom for symptom in found if symptom.severity == "error"]:
                return errors[:1]
            if any(symptom.rule in ("trial-not-tried", "trial-hang") for symptom in found):
                break
        return list({symptom.rule: symptom for symptom in reversed(found)}.values())

    def _stages(self) -> Iterator[Rounds]:
        seen = _Seen([])
        yield self._ordinary(seen)
        yield self._provoking(seen)
        if self.event in STOPS and seen.ever_blocks:
            yield self._repeated_stop(seen)
        if seen.provoked and not (seen.triggers or seen.ever_blocks):
            yield self._mistaken_input(seen)
        yield self._awkward(seen)

    def _ordinary(self, seen: _Seen) -> Rounds:
        steps = self.probes.harmless()
        if not steps:
            return [warning("not-tried", "has a matcher for which no event could be made up")]
        seen.harmless = yield [Attempt(steps[0], watched=True)]
        first = seen.harmless[0]
        if first.run.state == "timed-out" and not first.run.refusals:
            return self._hung(first)
        seen.harmless += yield [Attempt(step) for step in steps[1:]]
        return list(self._failures(seen.harmless))

    def _hung(self, seen: Reaction) -> list[Symptom]:
        if self.handler.is_async:
            return [warning("not-tried", "is async, and was not waited for")]
        if seen.seconds >= self.handler.timeout:
            text = f"is cancelled at its limit of {self.handler.timeout:g} s on {seen.occasion}"
            return [error("hang", text).softened(self.event == "SessionEnd")]
        may_be_long = (
            "timeout" in self.handler.keys or self.event in STOPS or self.handler.condition is not None
        )
        text = f"has not ended after {seen.seconds:.0f} s on {seen.occasion}, and the session waits for it"
        return [error("hang", text).softened(may_be_long or bool(_NEEDS_THE_NETWORK.search(self.source)))]

    def _failures(self, harmless: list[Reaction]) -> Iterator[Symptom]:
        """A failure on only some events may be our own fault, unless the matcher names that tool."""
        named = exact_names(self.handler.matcher or "*") or ()
        symptoms = [breakdown(one) or ignored_output(one, was_provoked=False) for one in harmless]
        for one, symptom in zip(harmless, symptoms, strict=True):
            if symptom is None:
                continue
            tool = one.step.tool
            alike = [other for seen, other in zip(harmless, symptoms, strict=True) if seen.step.tool == tool]
            is_general = (
                all(symptoms) or (tool in named and all(alike)) or symptom.rule == "trial-ignored-output"
            )
            is_guessed = tool is not None and tool not in ("Bash", "Write", "Edit", "Read")
            yield symptom.softened(
                not is_general or (is_guessed and symptom.rule == "trial-crash" and not has_a_bug(one))
            )

    def _provoking(self, seen: _Seen) -> Rounds:
        first = seen.harmless[0]
        steps = [*(self.probes.outside() if first.effect else []), *self.probes.provoking()]
        seen.provoked = yield [Attempt(step, watched=self.event == "PostToolUse") for step in steps]
        found = [self._provoked(one, seen) for one in seen.provoked]
        found += [self._not_blocked(one, seen) for one in (*seen.harmless, *seen.provoked)]
        return [symptom for symptom in (*found, self._indiscriminate(seen), self._cut_short(seen)) if symptom]

    def _provoked(self, one: Reaction, seen: _Seen) -> Symptom | None:
        if one.run.refusals:
            return breakdown(one)
        if one.effect and self.handler.blocks_on_failure:
            return None
        if symptom := breakdown(one):
            # A made-up command or file may be nonsense, so only a mistake in the hook's own code counts.
            if self.event in _GUARDS:
                return symptom if has_a_bug(one) or symptom.rule == "trial-start" else None
            is_own = subject_of(one.step) not in one.run.stderr and re.search(
                "<root>|<plugin>", one.run.stderr
            )
            return symptom.softened(not (is_own and (has_a_bug(one) or symptom.rule == "trial-start")))
        return ignored_output(one, was_provoked=one.run.stdout != seen.usual(one).run.stdout)

    def _not_blocked(self, one: Reaction, seen: _Seen) -> Symptom | None:
        """It objected, and the event went through."""
        notes = {note.kind: note.text for note in one.verdict.notes}
        guards = self.event in (*_GUARDS, *STOPS)
        told = f"{one.ending} on {one.occasion}"
        if "async" in notes and not self.handler.keys.get("asyncRewake"):
            return error("no-block", f"{told}, but {notes['async']}").softened(not guards)
        if "cannot-block" in notes:
            return error("no-block", f"{told}, but {notes['cannot-block']}").softened(not guards)
        if one.effect or breakdown(one) or lacks_surroundings(one) or self.handler.is_async:
            return None
        if one.verdict.ends_turn and self.event == "PreToolUse":
            return error(
                "no-block", f'answers {one.occasion} with "continue": false, but the tool still runs'
            )
        usual = seen.usual(one)
        stands_out = one.code != usual.code or (bool(one.unheard) and not usual.unheard)
        is_a_gate = one is usual and (self.event in STOPS or self.handler.condition is not None)
        if not (stands_out or is_a_gate) or not (one.unheard or one.code):
            return None
        cause = notes.get(
            "exit-code", "only exit 2 or a JSON decision blocks, and the model sees none of this"
        )
        found = error("no-block", f"{told}, but {cause}")
        if guards and self._objects(one, seen, stands_out):
            return found
        return found.softened() if one.unheard and (stands_out or one.code) else None

    def _objects(self, one: Reaction, seen: _Seen, stands_out: bool) -> bool:
        """Whether what it said was meant as a block, and not as advice."""
        said = one.unheard
        if SOFT_WORDS.search(said):
            return False
        if stands_out and set(HARD_WORDS.findall(said)) and not self._only_repeats(one):
            return True
        if one.code == 0:
            usual = seen.usual(one)
            is_inverted = usual.effect == "block" and not (usual.unheard or usual.run.stdout)
            return stands_out and self.means_to_block and (is_inverted or not seen.ever_blocks)
        if self.means_to_block:
            return bool(said) and stands_out and not seen.ever_blocks
        return bool(said and stands_out) or bool(_EXITS_1.search(self.source) and (said or stands_out))

    def _only_repeats(self, one: Reaction) -> bool:
        return bool(HARD_WORDS.search(one.occasion)) and one.code == 0

    def _indiscriminate(self, seen: _Seen) -> Symptom | None:
        """A narrow matcher or an `if` is a way to decide, so the handler behind it need not."""
        tools, first = self.probes.tools, seen.harmless[0]
        if self.event not in _GUARDS or self.handler.condition or len(seen.harmless) < 2:
            return None
        writes = "Write" in tools or "Edit" in tools
        if all(one.effect == "block" for one in (*seen.harmless, *seen.provoked)):
            reads_paths = any(tool_named(tool).path_field for tool in tools) and _READS_THE_CALL.search(
                self.source
            )
            code = without_text(self.source)
            if "Bash" in tools or not tools or (reads_paths and _BRANCHES.search(code)):
                found = error(
                    "blocks-everything", f"blocks every event: it {first.ending} on {first.occasion}"
                )
                may_be_right = _LOOKS_AT_THE_PROJECT.search(code) or lacks_surroundings(first)
                return found.softened(bool(may_be_right) or self.event == "PermissionRequest")
        outside = [one for one in seen.provoked if "<outside>" in one.occasion]
        if ("Bash" in tools or writes) and all(one.effect == "allow" for one in (*seen.harmless, *outside)):
            text = f"answers `allow` even to {seen.harmless[-1].occasion}, so the user is never asked"
            is_meant = self.event == "PermissionRequest" or not ("Bash" in tools or self.means_to_block)
            return error("allows-everything", text).softened(is_meant)
        return None

    def _cut_short(self, seen: _Seen) -> Symptom | None:
        first = seen.harmless[0]
        if first.code in (0, 2) or breakdown(first):
            return None
        is_by_design = _EXITS_1.search(self.source) or _ENDS_ON_A_TEST.search(self.source.rstrip()[-300:])
        if _SET_E.search(self.source) and not (first.unheard or is_by_design):
            found = error("crash", f"{first.ending} on {first.occasion}: `set -e` ends it halfway")
            return found.softened(not self.means_to_block and self.event not in ("SessionStart", *_GUARDS))
        return warning("crash", f"{first.ending} on {first.occasion}, which the host reports as a hook error")

    def _repeated_stop(self, seen: _Seen) -> Rounds:
        first = seen.harmless[0]
        (last,) = yield [Attempt(first.step, stops=STOP_CAP)]
        if last.effect != "block":
            return []
        text = f"still blocks when `stop_hook_active` is true: it {last.ending}"
        # A gate is right to block for as long as the work fails its test.
        return [error("stop-loop", text).softened(self._is_a_gate())]

    def _is_a_gate(self) -> bool:
        """Whether its answer depends on something that the agent can change."""
        scripts = self.source.removeprefix(self.handler.name)
        if "additionalContext" not in self.source and not self.means_to_block:
            return True  # a program that we cannot read decides
        code = without_text(scripts or self.source) + "".join(re.findall(r"\|\|.*", self.handler.name))
        others = _THE_STOP_FLAG.sub("", code)
        return bool(
            _LOOKS_AT_THE_PROJECT.search(others)
            or _RUNS_OR_READS.search(others)
            or re.search("transcript_path|last_assistant_message", self.source)
            or (_BRANCHES.search(code) and not _THE_STOP_FLAG.search(self.source))
        )

    def _mistaken_input(self, seen: _Seen) -> Rounds:
        """It ignored its own words. Perhaps it looks for them in the wrong place."""
        bent = [
            pair
            for one in (*seen.provoked[:-1][:7], seen.provoked[-1])
            for pair in self.probes.bent(one.step)
        ]
        reactions = yield [Attempt(step) for _, step in bent]
        for (mistake, _), one in zip(bent, reactions, strict=True):
            if one.effect and one.effect != seen.usual(one).effect and not breakdown(one):
                controls = [step for how, step in self.probes.bent(seen.usual(one).step) if how == mistake]
                if not any(control.effect == one.effect for control in (yield list(map(Attempt, controls)))):
                    text = f"ignores {one.occasion}, and reacts only when it comes {mistake}"
                    return [error("wrong-input", text)]
        return []

    def _awkward(self, seen: _Seen) -> Rounds:
        quiet = seen.likeliest[:1] if self.event == "PostToolUse" or not seen.triggers else []
        bases = [seen.harmless[0], *quiet, *seen.triggers[:1]]
        wordiest = (seen.triggers or bases)[-1]
        every = conditions(self.probes, bases, wordiest)
        tried = [one for one in every if self.has_other_shell or not one.attempt.other_shell]
        reactions = yield [condition.attempt for condition in tried]
        found = []
        for condition, one in zip(tried, reactions, strict=True):
            symptom = condition.symptom(one)
            if symptom and symptom.severity == "error":
                # A hook may keep state outside its copy, or depend on the clock: see both outcomes again.
                control = Attempt(condition.control or condition.base.step, watched=condition.attempt.watched)
                base, again = yield [control, condition.attempt]
                if replace(condition, base=base).symptom(again):
                    return [symptom]
            elif symptom:
                found.append(symptom)
        return [*found, *self._never_blocks(seen)]

    def _never_blocks(self, seen: _Seen) -> Iterator[Symptom]:
        """We may have guessed badly. With a second sign of trouble, the fault is the hook's."""
        first = seen.harmless[0]
        # A script for several events may block only on another.
        if self.event not in _GUARDS or not self.means_to_block or seen.ever_blocks or first.effect:
            return
        text = "blocked none of the events that were made up for it"
        failures = [breakdown(one) for one in (first, *seen.provoked)]
        if self.seems_idle and not any(one.changed or one.run.stdout for one in (first, *seen.provoked)):
            yield error("no-block", f"{text}, and `check` finds no way to its block")
        elif all(one and one.rule == "trial-crash" for one in failures):
            yield error("crash", f"{first.ending} on {first.occasion}, and {text}")
        elif not _LOOKS_AT_THE_PROJECT.search(without_text(self.source)):
            yield warning("not-tried", text)
