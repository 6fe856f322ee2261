"""Faults in what a handler answers. The host model says what each of its endings means."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from msgspec import Struct

from hookproof.check.reading import values
from hookproof.check.reading.facts import BLOCK, Ending, Facts, Fault, Place, Say
from hookproof.check.reading.flow import is_object
from hookproof.check.reading.values import Encoded, Field, Unknown, Value, has, wording
from hookproof.host.events import EVENTS, Event
from hookproof.host.handlers import Handler
from hookproof.host.outcome import Verdict, finished, interpret
from hookproof.host.output import Note, is_an_answer

_HOLE = "7357"  # stands for unknown text; it is JSON both inside a string and outside one
_REFUSAL = re.compile(
    r"(?i)\bblock(ed|ing)\b|\bden(ied|y)\b|\brefus|"
    r"\bnot (allowed|permitted)|forbidden|prohibited"
)
_ADVICE = re.compile(r"(?i)warn|\b(note|hint|tip|remind\w*|consider|heads.up|fyi|non-blocking)\b|⚠")
_DECIDING = r"permission_?[dD]ecision\b|additional_?[cC]ontext|updated_?[iI]nput|hook_specific_output"
_INVENTED = r"`(block|blocked|deny|allow|approved?|action|behavior|context|feedback|permission)`|\.decision$"
_GOES_ON = r'"(allow|approved?|continue|proceed)"(?!: false)|"(block|blocked|deny)": false'
_SAYS_NO = re.compile(r'(?i)"(systemMessage|\w*reason)": "\W*(blocked|denied|refus)')
_ALL_IS_WELL = re.compile(r"(?i)\b(ok|pass\w*|done|complete\w*|clean|success\w*|good|fine|no )")
_GATES = ("PreToolUse", "UserPromptSubmit")
_LOST = "The host ignores it."


class Outcome(Struct, frozen=True):
    ending: Ending
    stdout: str
    verdict: Verdict

    @property
    def code(self) -> int | None:
        return self.ending.exit.code if self.ending.exit else 0


def faults(handler: Handler, facts: Facts, origin: Place) -> Iterator[Fault]:
    event = EVENTS[handler.event]
    outcomes = [_outcome(event, ending) for ending in facts.endings]
    blocking = [one for one in outcomes if one.verdict.decision == "block"]
    works = any(_has_effect(event, one.verdict) for one in outcomes)
    valid = {_place(one) for one in outcomes if _is_valid(one)}
    for outcome in outcomes:
        if say := outcome.ending.answer:
            yield from _answer(event, outcome, say, works, say.place in valid)
        yield from _exit(handler, outcome, facts, bool(blocking))
    yield from _swallowed(event, outcomes)
    yield from _unheard(event, facts)
    yield from _powerless(handler, facts, outcomes, origin)
    yield from _strategy(handler, facts, outcomes, blocking, origin)
    for say in facts.says:
        if say.stream == "stderr" and is_object(say.value) and is_an_answer(_sample(say.value)):
            after = [one for one in outcomes if say in one.ending.maybe]
            if after and all(one.code != 2 and not one.ending.answer for one in after):
                yield Fault("json-on-stderr", say.place, "The host reads JSON only on stdout")
    may_answer = any(say.stream == "stdout" and not wording(say.value) for say in facts.says)
    may_answer |= any(one.ending.answer or one.code == 2 for one in outcomes)
    for say in () if may_answer else facts.discarded:
        if "hookSpecificOutput" in _sample(say.value):
            yield Fault("unheard", say.place, "This answer is redirected, and never reaches the host")
    for place, command in facts.tripwires.items():
        yield Fault(
            "errexit", place, f"Under `set -e`, the script ends with exit 1 whenever `{command}` fails"
        )
    if facts.sleeps >= handler.timeout and not handler.is_async:
        yield Fault(
            "outlasts-timeout", origin, f"It sleeps {facts.sleeps:g} s and is ended after {handler.timeout:g}"
        )


def _sample(value: Value) -> str:
    """The text of a value, with something in each hole."""
    pieces = []
    for part in values.parts(value):
        if isinstance(part, Encoded):
            pieces.append(json.dumps(_plain(part.value)))
        else:
            pieces.append(
                part if isinstance(part, str) else repr(_plain(part)) if isinstance(part, dict) else _HOLE
            )
    return "".join(pieces)


def _plain(value: Value, depth: int = 5) -> object:
    if isinstance(value, dict) and depth:
        return {key: _plain(member, depth - 1) for key, member in value.items()}
    return value if values.is_constant(value) else _HOLE


def _known(event: Event, value: object) -> object:
    """Without the members whose values we do not know, since only the host could find fault with them."""
    if not isinstance(value, dict):
        return value
    stand_ins = {"hookEventName": event.name, "behavior": "allow", "additionalContext": "?"}
    known = {"hookEventName": event.name} if "..." in value else {}
    for key, member in value.items():
        if (member not in (_HOLE, int(_HOLE)) and member is not None) or key in stand_ins:
            known[key] = stand_ins[key] if member in (_HOLE, None) else _known(event, member)  # type: ignore[assignment]
    return known


def _outcome(event: Event, ending: Ending) -> Outcome:
    stdout = _sample(ending.answer.value) if ending.answer else ""
    with suppress(ValueError, RecursionError):
        stdout = json.dumps(_known(event, json.loads(stdout)))
    code = ending.exit.code if ending.exit else 0
    return Outcome(ending, stdout, interpret(event.name, finished(code or 0, stdout)))


def _place(outcome: Outcome) -> Place | None:
    return outcome.ending.answer.place if outcome.ending.answer else None


def _is_valid(outcome: Outcome) -> bool:
    return not any(note.kind in ("invalid-json", "text-around-json") for note in outcome.verdict.notes)


def _has_effect(event: Event, verdict: Verdict) -> bool:
    read = verdict.specific.keys() & set(event.output or ()) - {"permissionDecisionReason"}
    return verdict.decision != "none" or bool(read)


def _can_do_without(event: Event, outcome: Outcome, say: Say, note: Note) -> bool:
    """Whether the hook may well do its job although the host ignores this field."""
    if event.name == "Setup":  # the docs promise that its context is read, and only `-p` was measured
        return True
    if event.name == "PostToolUse" and note.kind == "unread-field" and "systemMessage" in _sample(say.value):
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
                rf'(^|[^\w ":])\s*{_HOLE}|"{_HOLE}\s*}}', stdout.replace(f'"{_HOLE}', '"')
            )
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


def _exit(handler: Handler, outcome: Outcome, facts: Facts, blocks_elsewhere: bool) -> Iterator[Fault]:
    ending, event = outcome.ending, EVENTS[handler.event]
    place = ending.exit.place if ending.exit and outcome.code else _place(outcome)
    guard = ending.exit.guard if ending.exit and outcome.code else ending.guard
    cause = guard[-1].kind if guard else None
    if not place or cause == "failure":
        return
    said = " ".join(wording(say.value) for say in ending.surely[-4:])
    refuses, notes = bool(_REFUSAL.search(said)), {note.kind: note.text for note in outcome.verdict.notes}
    if "cannot-block" in notes and event.known != "named":
        certain = refuses or cause in ("match", None) or outcome.code != 2
        yield Fault("cannot-block", place, f"This blocks nothing: {notes['cannot-block']}.", certain)
    elif (
        ("exit-code" in notes or _loses_context(event, outcome))
        and not handler.blocks_on_failure
        and event.name != "WorktreeCreate"
    ):
        is_gate = event.name in _GATES and cause in ("match", None)
        is_gate |= ("stop_hook_active",) in facts.fields and bool(said)
        is_unseen = event.stdout_to == "model" and not guard and bool(said) and not facts.partial
        is_meant = refuses or is_unseen or (is_gate and not blocks_elsewhere and not _ADVICE.search(said))
        if (
            is_meant
            and not handler.is_async
            and not re.search(r"(?i)not (found|installed)|usage|non-block", said)
        ):
            message = (
                f"Exit {outcome.code} is reported as an error, but blocks nothing, and the model is not told."
            )
            yield Fault("exit-code", place, message, not _ADVICE.match(said.strip()))
    elif outcome.code == 2 and event.reason_to != "nobody" and not _explains(outcome):
        hidden = [say for say in facts.discarded if say.stream == "stderr" and say.guard == guard]
        is_written = any(wording(say.value).strip() for say in (*ending.maybe, *hidden))
        if is_written or not facts.acts:
            message = "After exit 2 the reason is read from stderr, which is empty, so nobody is told why."
            yield Fault("reason-lost", place, message, is_written)
    elif event.name == "PostToolUse" and outcome.verdict.decision == "block" and refuses and not facts.acts:
        patterns = [pattern for condition in guard for pattern in condition.patterns]
        if patterns and not has(guard, "unsure") and all(_is_about_the_call(one) for one in patterns):
            yield Fault(
                "cannot-block", place, "On PostToolUse the tool has already run, so this prevents nothing."
            )


def _unheard(event: Event, facts: Facts) -> Iterator[Fault]:
    """A hook whose only effect is plain text."""
    if facts.partial or any(one.code != 0 and not has(one.guard, "failure") for one in facts.exits):
        return
    says = [say for say in facts.says if not has(say.guard, "failure") and wording(say.value).strip()]
    if not says or any(is_object(say.value) for say in facts.says):
        return
    is_gate = event.name in _GATES
    for say in says:
        if (
            is_gate
            and has(say.guard, "match")
            and re.match(r"(?i)\W*(blocked|denied|refus)", wording(say.value))
        ):
            yield Fault(
                "unheard", say.place, "The hook says that it refuses, but exits 0, so nothing is blocked."
            )
    if not facts.acts and all(say.stream == "stderr" or event.stdout_to == "nobody" for say in facts.says):
        cause = f"After exit 0 nobody sees the {says[0].stream} of a {event.name} hook."
        yield Fault("unheard", says[0].place, cause, event.stdout_to == "model")


def _powerless(handler: Handler, facts: Facts, outcomes: list[Outcome], origin: Place) -> Iterator[Fault]:
    """A hook that looks as if it decides, and has no way to."""
    if facts.partial or any(one.code != 0 or one.verdict.decision != "none" for one in outcomes):
        return
    is_idle = handler.event in _GATES and not (facts.acts or facts.says)
    for one in outcomes:
        place, said = _place(one), one.stdout
        if is_idle and one.ending.fails_a_test and facts.patterns and not handler.blocks_on_failure:
            yield Fault("exit-code", origin, "A test that fails gives exit 1, which blocks nothing.")
        elif place and handler.event in _GATES and has(one.ending.guard, "match") and _SAYS_NO.search(said):
            cause = "The answer says that it refuses, but holds no decision, so nothing is blocked."
            yield Fault("unheard", place, cause)
        elif place and handler.event.endswith("Stop") and '"continue": true' in said and '"reason"' in said:
            cause = '`"continue": true` is the default, and keeps nobody working: that takes a block.'
            yield Fault("cannot-block", place, cause, not facts.acts and not _ALL_IS_WELL.search(said))
    if is_idle and facts.mentions(BLOCK):
        yield Fault("never-blocks", origin, "No event leads to the block in its script.", certain=False)


def _loses_context(event: Event, outcome: Outcome) -> bool:
    return event.stdout_to == "model" and outcome.code == 1 and not outcome.stdout


def _explains(outcome: Outcome) -> bool:
    on_stderr = any(say.stream == "stderr" for say in outcome.ending.maybe)
    return on_stderr or bool(re.search(r'"deny"|"block"', outcome.stdout))


def _is_about_the_call(pattern: values.Pattern) -> bool:
    return pattern.direct and pattern.field[-1:] in (("command",), ("file_path",))


def _swallowed(event: Event, outcomes: list[Outcome]) -> Iterator[Fault]:
    for block in {one.ending.block for one in outcomes} if event.blocking else ():
        after = [one for one in outcomes if one.ending.block is block]
        arrives = any(one.code in (2, None) or one.verdict.decision == "block" for one in after)
        if block and not arrives and not has(block.guard[-1:], "failure"):
            cause = "This `exit 2` is lost on its way to the host, so nothing is blocked."
            yield Fault("block-swallowed", block.place, cause, has(block.guard, "match") or not block.guard)


def _strategy(
    handler: Handler, facts: Facts, outcomes: list[Outcome], blocking: list[Outcome], origin: Place
) -> Iterator[Fault]:
    if not blocking:
        for one in outcomes if ("stop_hook_active",) in facts.fields else ():
            if one.verdict.ends_turn and (place := _place(one)):
                yield Fault(
                    "cannot-block", place, '`"continue": false` ends the turn, where a block prolongs it.'
                )
        return
    if handler.is_async:
        is_gate = handler.event in (*_GATES, "PermissionRequest")
        if is_gate or not handler.keys.get("asyncRewake"):
            cause = "The host does not wait for an async handler, so its block comes too late."
            yield Fault("async-block", origin, cause, is_gate or handler.event.endswith("Stop"))
    elif handler.event in ("Stop", "SubagentStop"):
        usual = [one for one in outcomes if not has(one.ending.guard, "failure")]
        always = bool(usual) and all(one.verdict.decision == "block" for one in usual) and not facts.partial
        last = {one.ending.exit for one in outcomes}
        always &= all(one in last for one in facts.exits if one.code)  # else a test that it runs has failed
        if always or not (facts.acts or facts.partial or ("stop_hook_active",) in facts.fields):
            cause = "It blocks every stop" if always else "It never looks at `stop_hook_active`"
            yield Fault(
                "stop-loop", origin, f"{cause}, so the model can be sent back 8 times in a row.", always
            )
    if handler.event == "PreToolUse" and not handler.condition:
        yield from _allows_the_rest(outcomes, blocking)


def _allows_the_rest(outcomes: list[Outcome], blocking: list[Outcome]) -> Iterator[Fault]:
    ordinary = [one for one in outcomes if not values.is_rare(one.ending.guard)]
    may_abstain = any((one.code, one.verdict.decision) == (0, "none") for one in ordinary)
    if may_abstain or not any(has(one.ending.guard, "match") for one in blocking):
        return
    for outcome in outcomes:
        say = outcome.ending.answer
        if say and outcome.verdict.decision == "allow" and not values.is_rare(say.guard):
            cause = "`allow` skips the permission prompt, here for every call that the hook does not refuse."
            yield Fault("allow-by-default", say.place, cause)
