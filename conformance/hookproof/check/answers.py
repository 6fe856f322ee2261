"""Faults in the JSON that a handler answers."""

import re
from collections.abc import Iterator

from hookproof.check.outcomes import HOLE, Outcome, sample
from hookproof.check.reading import values
from hookproof.check.reading.facts import Facts, Fault, Say
from hookproof.check.reading.flow import is_object
from hookproof.check.reading.values import Encoded, Field, Unknown, has, wording
from hookproof.claude.protocol.events import Event
from hookproof.claude.protocol.outcome import Verdict
from hookproof.claude.protocol.output import Note, is_an_answer

_DECIDING = r"permission_?[dD]ecision\b|additional_?[cC]ontext|updated_?[iI]nput|hook_specific_output"
_INVENTED = r"`(block|blocked|deny|allow|approved?|action|behavior|context|feedback|permission)`|\.decision$"
_GOES_ON = r'"(allow|approved?|continue|proceed)"(?!: false)|"(block|blocked|deny)": false'
_LOST = "The host ignores it."


def faults(event: Event, facts: Facts, outcomes: list[Outcome]) -> Iterator[Fault]:
    works = any(_has_effect(event, one.verdict) for one in outcomes)
    valid = {one.place for one in outcomes if _is_valid(one)}
    for outcome in outcomes:
        if say := outcome.ending.answer:
            yield from _answer(event, outcome, say, works, say.place in valid)
    yield from _misdirected(facts, outcomes)


def _misdirected(facts: Facts, outcomes: list[Outcome]) -> Iterator[Fault]:
    for say in facts.says:
        if say.stream == "stderr" and is_object(say.value) and is_an_answer(sample(say.value)):
            after = [one for one in outcomes if say in one.ending.maybe]
            if after and all(one.code != 2 and not one.ending.answer for one in after):
                yield Fault("json-on-stderr", say.place, "The host reads JSON only on stdout")
    may_answer = any(say.stream == "stdout" and not wording(say.value) for say in facts.says)
    may_answer |= any(one.ending.answer or one.code == 2 for one in outcomes)
    for say in () if may_answer else facts.discarded:
        if "hookSpecificOutput" in sample(say.value):
            yield Fault("unheard", say.place, "This answer is redirected, and never reaches the host")


def _is_valid(outcome: Outcome) -> bool:
    return not any(note.kind in ("invalid-json", "text-around-json") for note in outcome.verdict.notes)


def _has_effect(event: Event, verdict: Verdict) -> bool:
    read = verdict.specific.keys() & set(event.output or ()) - {"permissionDecisionReason"}
    return verdict.decision != "none" or bool(read)


def _can_do_without(event: Event, outcome: Outcome, say: Say, note: Note) -> bool:
    """Whether the hook may well do its job although the host ignores this field."""
    if event.name == "Setup":  # the docs promise that its context is read, and only `-p` was measured
        return True
    if event.name == "PostToolUse" and note.kind == "unread-field" and "systemMessage" in sample(say.value):
        return True
    is_a_nod = re.search(_GOES_ON, outcome.stdout) and not re.search(_DECIDING, note.text)
    return bool(is_a_nod) and not has(say.guard, "match") and event.name != "PermissionRequest"


def _answer(event: Event, outcome: Outcome, say: Say, works: bool, is_ever_valid: bool) -> Iterator[Fault]:
    """`works` if any of the handler's endings has an effect."""
    verdict, stdout = outcome.verdict, outcome.stdout
    matters = outcome.code != 2 and not has(say.guard, "failure")
    others = [one for one in outcome.ending.surely if one.stream == "stdout" and one is not say]
    holes = [part for part in values.parts(say.value) if not isinstance(part, str | dict | Encoded)]
    for note in verdict.notes:
        if note.kind in ("invalid-json", "text-around-json"):
            is_whole = not others and not re.search(
                rf'(^|[^\w ":])\s*{HOLE}|"{HOLE}\s*}}', stdout.replace(f'"{HOLE}', '"')
            )
            is_whole |= not others and isinstance(values.parts(say.value)[0], dict)  # printed as it is
            is_whole &= not is_ever_valid
            if is_whole and re.search("decision|Decision|hookSpecific|continue|systemMessage", stdout):
                yield Fault("invalid-json", say.place, f"This is not one valid JSON object. {_LOST}", matters)
        elif note.kind == "invalid-output":
            yield Fault(
                "invalid-output", say.place, f"{note.text}. The host rejects the whole answer.", matters
            )
        elif note.kind in ("misplaced-field", "unread-field"):
            is_vital = re.search(f"{_DECIDING}|{_INVENTED}|`decision`", note.text)
            if is_vital and verdict.decision == "none" and not verdict.model_sees:
                certain = matters and (
                    not works or (has(say.guard, "match") and note.kind == "misplaced-field")
                )
                certain &= not _can_do_without(event, outcome, say, note)
                yield Fault("ignored-field", say.place, f"{note.text}. {_LOST}", certain)
    decides = _has_effect(event, verdict)
    noise = [one for one in others if wording(one.value).strip() or " \n" in wording(one.value)]
    if decides and noise:
        cause = f"This output shares stdout with the JSON of line {say.place.line}, which then is not read."
        is_lost = matters and (verdict.decision != "none" or event.stdout_to != "model")
        yield Fault("text-around-json", noise[0].place, cause, is_lost)
    for hole in holes if decides else ():
        is_free = isinstance(hole, Field) and set(hole.path[-1:]) & values.FREE_TEXT
        if is_free or (isinstance(hole, Unknown) and hole.lines):
            yield Fault(
                "unescaped-json",
                say.place,
                "A quote or a line break in the pasted text breaks the JSON",
                matters,
            )
    if (
        event.name == "PreToolUse"
        and verdict.ends_turn
        and verdict.decision == "none"
        and has(say.guard, "match")
    ):
        yield Fault(
            "cannot-block", say.place, '`"continue": false` ends the turn only after the tool has run.'
        )
