"""Faults in whether, and how, a handler blocks."""

import re
from collections.abc import Iterator

from hookproof.check.outcomes import Outcome
from hookproof.check.reading import values
from hookproof.check.reading.facts import BLOCK, Facts, Fault, Place
from hookproof.check.reading.flow import is_object
from hookproof.check.reading.values import has, wording
from hookproof.claude.protocol.events import EVENTS, STOPS, Event
from hookproof.claude.protocol.handlers import Handler

_REFUSAL = re.compile(
    r"(?i)\bblock(ed|ing)\b|\bden(ied|y)\b|\brefus|"
    r"\bnot (allowed|permitted)|forbidden|prohibited"
)
_ADVICE = re.compile(r"(?i)warn|\b(note|hint|tip|remind\w*|consider|heads.up|fyi|non-blocking)\b|⚠")
_SAYS_NO = re.compile(r'(?i)"(systemMessage|\w*reason)": "\W*(blocked|denied|refus)')
_ALL_IS_WELL = re.compile(r"(?i)\b(ok|pass\w*|done|complete\w*|clean|success\w*|good|fine|no )")
_GATES = ("PreToolUse", "UserPromptSubmit")


def faults(handler: Handler, facts: Facts, outcomes: list[Outcome], origin: Place) -> Iterator[Fault]:
    event = EVENTS[handler.event]
    blocking = [one for one in outcomes if one.verdict.decision == "block"]
    for outcome in outcomes:
        yield from _exit(handler, outcome, facts, bool(blocking))
    yield from _swallowed(event, facts, outcomes)
    yield from _unheard(event, facts)
    yield from _powerless(handler, facts, outcomes, origin)
    yield from _strategy(handler, facts, outcomes, blocking, origin)
    for place, command in facts.tripwires.items():
        cause = f"Under `set -e`, the script ends with exit 1 whenever `{command}` fails"
        yield Fault("errexit", place, cause)
    if facts.sleeps >= handler.timeout and not handler.is_async:
        cause = f"It sleeps {facts.sleeps:g} s and is ended after {handler.timeout:g}"
        yield Fault("outlasts-timeout", origin, cause)


def _exit(handler: Handler, outcome: Outcome, facts: Facts, blocks_elsewhere: bool) -> Iterator[Fault]:
    ending, event = outcome.ending, EVENTS[handler.event]
    place = ending.exit.place if ending.exit and outcome.code else outcome.place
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
        place, said = one.place, one.stdout
        if is_idle and one.ending.fails_a_test and facts.patterns and not handler.blocks_on_failure:
            yield Fault("exit-code", origin, "A test that fails gives exit 1, which blocks nothing.")
        elif place and handler.event in _GATES and has(one.ending.guard, "match") and _SAYS_NO.search(said):
            cause = "The answer says that it refuses, but holds no decision, so nothing is blocked."
            yield Fault("unheard", place, cause)
        elif place and handler.event in STOPS and '"continue": true' in said and '"reason"' in said:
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


def _swallowed(event: Event, facts: Facts, outcomes: list[Outcome]) -> Iterator[Fault]:
    for block in {one.ending.block for one in outcomes} if event.blocking else ():
        after = [one for one in outcomes if one.ending.block is block]
        arrives = any(one.code in (2, None) or one.verdict.decision == "block" for one in after)
        if block and not arrives and not has(block.guard[-1:], "failure"):
            cause = "This `exit 2` is lost on its way to the host, so nothing is blocked."
            # A hook that guards nothing may run another script for its side effects alone.
            is_meant = event.name in _GATES or block.place.file not in list(facts.scripts)[1:]
            certain = is_meant and (has(block.guard, "match") or not block.guard)
            yield Fault("block-swallowed", block.place, cause, certain)


def _strategy(
    handler: Handler, facts: Facts, outcomes: list[Outcome], blocking: list[Outcome], origin: Place
) -> Iterator[Fault]:
    if not blocking:
        for one in outcomes if ("stop_hook_active",) in facts.fields else ():
            if one.verdict.ends_turn and (place := one.place):
                yield Fault(
                    "cannot-block", place, '`"continue": false` ends the turn, where a block prolongs it.'
                )
        return
    if handler.is_async:
        is_gate = handler.event in (*_GATES, "PermissionRequest")
        if is_gate or not handler.keys.get("asyncRewake"):
            cause = "The host does not wait for an async handler, so its block comes too late."
            yield Fault("async-block", origin, cause, is_gate or handler.event in STOPS)
    elif handler.event in STOPS:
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
