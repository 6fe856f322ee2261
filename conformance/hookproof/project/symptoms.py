"""Read one run of a handler for signs that it does not work."""

import glob
import os
import re
import shutil

from msgspec import Struct
from msgspec.structs import replace

from hookproof.cases.case import Step
from hookproof.check.finding import Severity
from hookproof.check.vocabulary import DESKTOP_PROGRAMS
from hookproof.claude.protocol.events import event_named
from hookproof.claude.protocol.outcome import Verdict
from hookproof.engine import refusals
from hookproof.engine.observation import HandlerRun
from hookproof.project.probes import subject_of
from hookproof.util.text import clip


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.MULTILINE)


# Exit 2 from an interpreter or a utility that gave up, and not from the hook's own `exit`.
_GAVE_UP = _any(
    r": (line )?\d+: ([Ss]yntax error|cannot (open|create)|Bad substitution|(set|cd|\.): |unexpected EOF|`)",
    r"parameter not set|can't open file|Can't open perl script|No such device or address",
    r"^(sed|grep|awk|jq|ls): |: error: .*arguments",
)
# A mistake in the hook's own code, whatever its input was.
_BUG = _any(
    r"\b(Name|Reference|Import|ModuleNotFound|UnboundLocal|Indentation)Error",
    r"No module named|Cannot find module|No such device or address|ENXIO|compile error",
    r"(invalid|unrecognized) option",
    r"(\[\[|source|function|declare|\$'\\r'): (command )?not found|unexpected operator|[Bb]ad substitution",
    r": \d+: Syntax error|line \d+: syntax error",
)
_OWN_EXCEPTION = _any(r"(Type|Attribute)Error|throw new", r'File "<(root|plugin)>.*\n.*\b(raise|assert) ')
_FAILURE = _any(
    r"Traceback|Error:|\wError\b|^jq: (parse )?error|^parse error",
    r"not found|No such file|Directory nonexistent|Is a directory|Permission denied|can't (open|read)",
    r"cannot (open|create)|unbound variable|ambiguous redirect|too many arguments|operator expected",
    r"Argument list too long",
)
# What a trial lacks and a session may well have: a network, secrets, a desktop, the folders around it.
_SURROUNDINGS = _any(
    r"resolve host|ENOTFOUND|EAI_AGAIN|ECONNREFUSED|[Cc]onnection refused|[Ff]ailed to connect",
    r"name resolution|dns error|[Nn]etwork is unreachable|_(KEY|TOKEN|SECRET|URL)\b|WEBHOOK",
    rf"[ /]({'|'.join(DESKTOP_PROGRAMS)})(: (command )?not found| ENOENT)|/dev/tty|/Applications/",
    rf"No such file or directory: '({'|'.join(DESKTOP_PROGRAMS)})'",
    r"[Nn]ot a git repository|<root>/\.\./|\b(rustup|asdf|mise)\b",
)
# A traceback quotes the hook's code, and a guard against secrets names them there.
_QUOTED_CODE = re.compile(r"""^ {4}(?!.*env).*["']\w*_(KEY|TOKEN|SECRET).*""", re.MULTILINE)
_SILENCED = re.compile(r"^[^|;&]*2> */dev/null *$")
_NOT_INSTALLED = re.compile(r": ([\w.+-]+): (?:command )?not found|env: \W?([\w.+-]+)\W?: No such file")
_IN_HOME = re.compile(r"<home>/([^\s:'\"]+)")
_MEANS_SOMETHING = re.compile(
    r"""["'](deny|denied|block(ed)?|ask|reject)["'](?!: *false)|context["']: *["'][^"']|updated_?input"""
    r"""|["'](allow(ed)?|ok|approved?|continue)["']: *false""",
    re.IGNORECASE,
)
NOT_TOLD = "nobody is told why"
SOFT_WORDS = re.compile(
    r"warn|\bnote\b|notice|heads.up|remind|\bwould\b|\btip\b|hint|consider|fyi|⚠|skip", re.I
)
HARD_WORDS = re.compile(r"\bblock(ed|ing)\b|denied|not (allowed|permitted)|refus|forbidden", re.I)


class Reaction(Struct, frozen=True):
    """What a handler did with one event."""

    step: Step
    run: HandlerRun
    verdict: Verdict
    changed: frozenset[str]
    seconds: float

    @property
    def code(self) -> int | None:
        return self.run.exit_code

    @property
    def effect(self) -> str | None:
        """What the host does because of it."""
        if self.verdict.decision != "none":
            return self.verdict.decision
        return "context" if self.verdict.model_sees else None

    @property
    def unheard(self) -> str:
        """What it printed without the model getting it."""
        is_plain = any(note.kind == "unseen-stdout" for note in self.verdict.notes) or self.code != 0
        return (self.run.stderr + (self.run.stdout if is_plain else "")).strip()

    @property
    def occasion(self) -> str:
        subject = clip(" ".join(subject_of(self.step).removeprefix("<root>/").split()), 60)
        return (
            f"{self.step.tool or self.step.event} `{subject}`"
            if subject
            else self.step.tool or self.step.event
        )

    @property
    def ending(self) -> str:
        if self.run.trouble:
            return self.run.trouble.removeprefix("it ")
        lines = (self.run.stderr.strip() or self.run.stdout.strip()).splitlines()
        telling = [line for line in lines if _FAILURE.search(line) or _BUG.search(line)] or lines[:1]
        return f"exits {self.code}" + (f" ({clip(telling[-1].strip(), 200)})" if telling else " silently")


class Symptom(Struct, frozen=True):
    rule: str
    severity: Severity
    text: str  # goes on from "the handler"

    def softened(self, is_uncertain: bool = True) -> "Symptom":
        return replace(self, severity="warning") if is_uncertain else self


def error(rule: str, text: str) -> Symptom:
    return Symptom(f"trial-{rule}", "error", text)


def warning(rule: str, text: str) -> Symptom:
    return error(rule, text).softened()


def has_a_bug(seen: Reaction) -> bool:
    return bool(_BUG.search(seen.run.stderr) or _OWN_EXCEPTION.search(seen.run.stderr))


def breakdown(seen: Reaction) -> Symptom | None:
    """Whether it failed to start or to finish."""
    stderr = seen.run.stderr.strip()
    told = f"{seen.ending} on {seen.occasion}"
    if seen.run.refusals:
        return warning(
            "not-tried", f"was not tried on {seen.occasion}: {refusals.describe(seen.run.refusals)}"
        )
    if seen.run.state == "timed-out":
        return error("hang", told)
    gave_up = seen.code == 2 and _GAVE_UP.search(stderr.rpartition("\n")[2])
    if seen.run.state == "not-started" or seen.code in (126, 127) or gave_up:
        found = error("start", f"{told}, {_consequence(seen)}")
    elif seen.code == 2 and seen.effect:
        return None
    elif seen.code != 0 and (_FAILURE.search(stderr) or _BUG.search(stderr) or (seen.code or -1) < 0):
        found = error("crash", f"{told}, {_consequence(seen)}")
    elif _BUG.search(stderr + seen.verdict.user_sees) or "Traceback" in stderr:
        found = error("crash", f"{told}, and the host takes that for success").softened(
            seen.effect not in (None, "context")
        )
    elif _FAILURE.search(stderr):
        found = warning("crash", f"{told}, and the host takes that for success")
    else:
        return None
    if lacks_surroundings(seen):
        return warning("not-tried", f"{told}; it may need something that a throw-away session lacks")
    return found


def lacks_surroundings(seen: Reaction) -> bool:
    stderr = seen.run.stderr
    paths = [os.path.expanduser(f"~/{name}") for name in _IN_HOME.findall(stderr)]
    if re.search("cannot create|FileNotFoundError|ENOENT", stderr):
        paths = [os.path.dirname(path) for path in paths]
    for module in re.findall(r"No module named '(\w+)", stderr):  # installed with `pip --user`
        paths += glob.glob(os.path.expanduser(f"~/.local/lib/python*/site-packages/{module}*"))
    programs = ["".join(names) for names in _NOT_INSTALLED.findall(stderr)]
    programs += seen.run.argv[:1] if seen.run.state == "not-started" else []
    paths += filter(None, map(shutil.which, programs))  # the container lacks it, and this machine has it
    return bool(_SURROUNDINGS.search(_QUOTED_CODE.sub("", stderr))) or any(map(os.path.exists, paths))


def _consequence(seen: Reaction) -> str:
    event = event_named(seen.step.event)
    if seen.verdict.decision == "block":
        return f"and the host takes that for a block, which {event.blocking or 'refuses the call'}"
    return "and the host goes on without it"


def ignored_output(seen: Reaction, was_provoked: bool) -> Symptom | None:
    """Whether the host throws away something that it said."""
    verdict, stdout = seen.verdict, seen.run.stdout.strip()
    is_told = (
        event_named(seen.step.event).reason_to == "nobody" or (verdict.model_sees + verdict.user_sees).strip()
    )
    if seen.effect == "block" and not is_told:
        cause = verdict.notes[0].text if verdict.notes else "after exit 2 the reason is what stderr holds"
        text = f"{seen.ending} on {seen.occasion}, which blocks, but {NOT_TOLD}: {cause}"
        has_a_reason = stdout if seen.code == 2 else verdict.notes
        return error("ignored-output", text).softened(not (has_a_reason or _SILENCED.search(seen.run.name)))
    for note in verdict.notes:
        said = seen.run.stderr.strip() if note.kind == "json-on-stderr" else stdout
        if (
            note.kind in ("exit-code", "async", "cannot-block", "unseen-stdout")
            or '"transcript_path"' in said
        ):
            continue
        found = error(
            "ignored-output",
            f"prints `{clip(' '.join(said.split()), 100)}` on {seen.occasion}, but {note.text}",
        )
        is_lost = seen.effect is None or (
            seen.effect == "context" and bool(re.search('"(block|deny)"', said))
        )
        matters = _MEANS_SOMETHING.search(said) or (was_provoked and note.kind != "unread-field")
        return found.softened(not (is_lost and matters))
    return None
