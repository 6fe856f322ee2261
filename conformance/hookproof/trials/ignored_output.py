"""Whether Claude Code throws away something that a handler said."""

import json
import re

from hookproof.check.finding import Finding, Rule
from hookproof.check.near_misses import near_miss
from hookproof.check.rules import answers
from hookproof.claude.protocol.events import COMMON_OUTPUT, EVENTS, event_named
from hookproof.claude.protocol.output import Note
from hookproof.trials.reaction import Reaction
from hookproof.trials.target import softened
from hookproof.util.text import clip

IGNORED_OUTPUT = Rule(
    "trial-ignored-output",
    "The handler prints something that Claude Code ignores or rejects.",
    "Print one JSON object, made by a JSON library, and nothing else on stdout. With exit 2, use stderr.",
)

_NOT_ABOUT_OUTPUT = (
    *("exit-code", "async", "cannot-block", "unseen-stdout"),
    *("too-long", "overruled", "no-worktree"),
)
_AN_ANSWER = re.compile(
    r"""["'](deny|denied|block(ed)?|ask|reject)["'](?!: *false)|context["']: *["'][^"']|updated_?input"""
    r"""|["'](allow(ed)?|ok|approved?|continue)["']: *false""",
    re.IGNORECASE,
)
_A_MESSAGE = re.compile(r' |(?i:message|text|context|output|warning)s?":"[^"]')  # in JSON with no blanks
_REAL_FIELDS = {*COMMON_OUTPUT, *(key for event in EVENTS.values() for key in event.output or ())}


def ignored_output(seen: Reaction, was_provoked: bool) -> Finding | None:
    if _blocks_without_a_word(seen):
        return _lost_reason(seen)
    for note in seen.verdict.notes:
        said = seen.run.stderr if note.kind == "json-on-stderr" else seen.run.stdout
        if note.kind in _NOT_ABOUT_OUTPUT or _echoes_the_event(seen, said):
            continue
        if _is_about_its_own_data(seen, note, was_provoked):
            continue
        shown = clip(" ".join(said.split()), 100)
        found = seen.target.error(IGNORED_OUTPUT, f"prints `{shown}` on {seen.occasion}, but {note.text}")
        matters = bool(_AN_ANSWER.search(said)) or (was_provoked and note.kind != "unread-field")
        return softened(found, not (matters and _had_no_effect(seen, said)))
    return None


def _is_about_its_own_data(seen: Reaction, note: Note, was_provoked: bool) -> bool:
    """For a key such as `metrics`, which is like no real field, and holds no answer and no message."""
    if note.kind != "unread-field":
        return False
    members = seen.verdict.answer | seen.verdict.specific
    key = next((key for key in members if note.text.endswith((f"`{key}`", f".{key}"))), None)
    if key is None or near_miss(key, _REAL_FIELDS):
        return False
    is_a_reaction = was_provoked and not isinstance(members[key], dict)  # such as `"cancel": true`
    member = json.dumps({key: members[key]}, separators=(",", ":"))
    return not (is_a_reaction or _AN_ANSWER.search(member) or _A_MESSAGE.search(member))


def _blocks_without_a_word(seen: Reaction) -> bool:
    if seen.effect != "block" or seen.verdict.ends_turn or event_named(seen.step.event).reason_to == "nobody":
        return False
    return not (seen.verdict.model_sees + seen.verdict.user_sees).strip()


def _lost_reason(seen: Reaction) -> Finding | None:
    notes = [note for note in seen.verdict.notes if note.kind not in _NOT_ABOUT_OUTPUT]
    cause = notes[0].text if notes else "after exit 2 the reason is what stderr holds"
    found = seen.target.error(IGNORED_OUTPUT, f"{seen.story}, which blocks, but nobody is told why: {cause}")
    gave_a_reason = seen.run.stdout.strip() if seen.code == 2 else notes
    if gave_a_reason or _discards_stderr(seen.run.name):
        return found
    is_reported = seen.target.has_static_finding(answers.REASON_LOST)
    return None if is_reported else softened(found)


def _discards_stderr(command: str) -> bool:
    """For a script that gives its reason, behind a handler that ends in `2>/dev/null`."""
    return bool(re.fullmatch(r"[^|;&]*2> */dev/null *", command))


def _echoes_the_event(seen: Reaction, said: str) -> bool:
    """For a hook that passes its input on, as a filter would. That is no answer."""
    return '"transcript_path"' in said or "transcript_path" in seen.verdict.answer  # a long text is cut


def _had_no_effect(seen: Reaction, said: str) -> bool:
    """A block that reaches the model only as context had none either."""
    if seen.effect == "context":
        return bool(re.search('"(block|deny)"', said))
    return seen.effect is None
