"""Whether Claude Code throws away something that a handler said."""

import re

from hookproof.check.finding import Finding, Rule
from hookproof.check.rules import answers
from hookproof.claude.protocol.events import event_named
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


def ignored_output(seen: Reaction, was_provoked: bool) -> Finding | None:
    if _blocks_without_a_word(seen):
        return _lost_reason(seen)
    for note in seen.verdict.notes:
        said = seen.run.stderr if note.kind == "json-on-stderr" else seen.run.stdout
        if note.kind in _NOT_ABOUT_OUTPUT or _echoes_the_event(said):
            continue
        shown = clip(" ".join(said.split()), 100)
        found = seen.target.error(IGNORED_OUTPUT, f"prints `{shown}` on {seen.occasion}, but {note.text}")
        matters = bool(_AN_ANSWER.search(said)) or (was_provoked and note.kind != "unread-field")
        return softened(found, not (matters and _had_no_effect(seen, said)))
    return None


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


def _echoes_the_event(said: str) -> bool:
    """For a hook that passes its input on, as a filter would. That is no answer."""
    return '"transcript_path"' in said


def _had_no_effect(seen: Reaction, said: str) -> bool:
    """A block that reaches the model only as context had none either."""
    if seen.effect == "context":
        return bool(re.search('"(block|deny)"', said))
    return seen.effect is None
