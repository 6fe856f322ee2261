"""Faults in what a hook prints."""

import re
from collections.abc import Iterator

from hookproof.check.advice import how_to_be_heard, how_to_block
from hookproof.check.facts import values
from hookproof.check.facts.effects import HOLE, Ending, Say
from hookproof.check.facts.gathered import Facts
from hookproof.check.facts.given import Given
from hookproof.check.facts.routes import has
from hookproof.check.facts.values import Field, Unknown, Value
from hookproof.check.finding import Finding
from hookproof.check.rules.section import Section
from hookproof.claude.protocol.events import Event
from hookproof.claude.protocol.output import Note, is_an_answer
from hookproof.util.lazy_pattern import lazy_pattern

SECTION = Section("Output")


def _answers(facts: Facts) -> Iterator[tuple[Ending, Say]]:
    return ((ending, ending.answer) for ending in facts.endings if ending.answer)


def _rests_on_its_answer(ending: Ending, answer: Say) -> bool:
    """Exit 2 blocks whatever was printed, and the answer to a failure is seldom given."""
    return ending.code != 2 and not has(answer.route, "failure")


def _has_effect(event: Event, ending: Ending) -> bool:
    read = set(event.output or ()) - {"permissionDecisionReason"}
    return ending.verdict.decision != "none" or not read.isdisjoint(ending.verdict.specific)


def _other_output(ending: Ending) -> list[Say]:
    return [say for say in ending.surely if say.stream == "stdout" and say is not ending.answer]


INVALID_JSON = SECTION.rule(
    "invalid-json",
    summary="The answer is not valid JSON.",
    advice="Build it with jq or a JSON library.",
)
_SPEAKS_TO_THE_HOST = lazy_pattern("decision|Decision|hookSpecific|continue|systemMessage")
_HOLE_IN_THE_STRUCTURE = lazy_pattern(rf'(^|[^\w ":])\s*{HOLE}')


@SECTION.checks_endings
def answer_that_does_not_parse(given: Given, facts: Facts) -> Iterator[Finding]:
    parse_on_some_path = {answer.place for ending, answer in _answers(facts) if _parses(ending)}
    for ending, answer in _answers(facts):
        if answer.place in parse_on_some_path or not _SPEAKS_TO_THE_HOST.search(ending.stdout):
            continue
        if _is_known_whole(ending, answer):
            message = "This is not one valid JSON object. Claude Code ignores it."
            yield given.finding(
                INVALID_JSON, answer.place, message, certain=_rests_on_its_answer(ending, answer)
            )


def _parses(ending: Ending) -> bool:
    return not ending.noted("invalid-json") and not ending.noted("text-around-json")


def _is_known_whole(ending: Ending, answer: Say) -> bool:
    """A hook may print its JSON in pieces, or paste in members that we cannot see."""
    if _other_output(ending):
        return False
    is_a_printed_dict = isinstance(values.parts(answer.value)[0], dict)
    return is_a_printed_dict or not _HOLE_IN_THE_STRUCTURE.search(ending.stdout.replace(f'"{HOLE}', '"'))


UNESCAPED_JSON = SECTION.rule(
    "unescaped-json",
    summary="Text is pasted into JSON, which a quote or a line break then breaks.",
    advice="Use `jq -n --arg`, `json.dumps` or `JSON.stringify`.",
)


@SECTION.checks_endings
def text_pasted_into_json(given: Given, facts: Facts) -> Iterator[Finding]:
    for ending, answer in _answers(facts):
        if _has_effect(given.event, ending) and any(map(_may_hold_anything, values.parts(answer.value))):
            cause = "A quote or a line break in the pasted text breaks the JSON"
            yield given.breakage(
                UNESCAPED_JSON, answer.place, cause, certain=_rests_on_its_answer(ending, answer)
            )


def _may_hold_anything(part: Value) -> bool:
    """The agent's command or the lines of a file, as against a number or a tool's name."""
    if isinstance(part, Field):
        return part.name in values.FREE_TEXT
    return isinstance(part, Unknown) and part.lines


INVALID_OUTPUT = SECTION.rule(
    "invalid-output",
    summary="Claude Code rejects the answer's shape.",
    advice="Correct the field that is named.",
)


@SECTION.checks_endings
def answer_of_the_wrong_shape(given: Given, facts: Facts) -> Iterator[Finding]:
    for ending, answer in _answers(facts):
        if cause := ending.noted("invalid-output"):
            message = f"{cause}. Claude Code rejects the whole answer."
            yield given.finding(
                INVALID_OUTPUT, answer.place, message, certain=_rests_on_its_answer(ending, answer)
            )


IGNORED_FIELD = SECTION.rule(
    "ignored-field",
    summary="Claude Code does not read this field, or not at this level.",
    advice="Put an event's own fields in `hookSpecificOutput`, beside `hookEventName`.",
)
_REAL_FIELD = lazy_pattern(
    r"permission_?[dD]ecision\b|additional_?[cC]ontext|updated_?[iI]nput|hook_specific_output"
)
_INVENTED_FIELD = lazy_pattern(
    r"`(block|blocked|deny|allow|approved?|action|behavior|context|feedback|permission|decision)`|\.decision$"
)
_SAYS_GO_ON = lazy_pattern(r'"(allow|approved?|continue|proceed)"(?!: false)|"(block|blocked|deny)": false')


@SECTION.checks_endings
def field_that_nobody_reads(given: Given, facts: Facts) -> Iterator[Finding]:
    works_elsewhere = any(_has_effect(given.event, ending) for ending in facts.endings)
    for ending, answer in _answers(facts):
        if ending.verdict.decision != "none" or ending.verdict.model_sees:
            continue
        for note in filter(_is_about_a_deciding_field, ending.verdict.notes):
            is_a_lost_reaction = has(answer.route, "match") and note.kind == "misplaced-field"
            certain = (
                _rests_on_its_answer(ending, answer)
                and (is_a_lost_reaction or not works_elsewhere)
                and not _can_do_without(given.event, ending, answer, note)
            )
            message = f"{note.text}. Claude Code ignores it."
            advice = _in_place_of(given.event, note)
            yield given.finding(IGNORED_FIELD, answer.place, message, certain=certain, advice=advice)


def _in_place_of(event: Event, note: Note) -> str:
    """The rule's own advice is for a field at the wrong level."""
    if note.kind == "misplaced-field":
        return ""
    if re.search("(?i)context|feedback", note.text):
        return how_to_be_heard(event)
    if re.search("(?i)decision|block|deny", note.text):
        return how_to_block(event)
    return ""


def _is_about_a_deciding_field(note: Note) -> bool:
    """A stray `timestamp` harms nobody, but `"block": true` was meant to do something."""
    if note.kind not in ("misplaced-field", "unread-field"):
        return False
    return bool(_REAL_FIELD.search(note.text) or _INVENTED_FIELD.search(note.text))


def _can_do_without(event: Event, ending: Ending, answer: Say, note: Note) -> bool:
    """Whether the hook may well do its job although Claude Code ignores this field."""
    if event.name == "Setup":  # the docs promise that its context is read, and only `-p` was measured
        return True
    if event.name == "PostToolUse" and note.kind == "unread-field" and "systemMessage" in answer.sample:
        return True
    if event.name == "PermissionRequest" or has(answer.route, "match"):
        return False
    # A logger that ends with `{"action": "allow"}` only asks for what happens anyway.
    return bool(_SAYS_GO_ON.search(ending.stdout)) and not _REAL_FIELD.search(note.text)


TEXT_AROUND_JSON = SECTION.rule(
    "text-around-json",
    summary="Other output on stdout spoils the JSON answer.",
    advice="Print one JSON object, and send everything else to stderr.",
)


@SECTION.checks_endings
def text_beside_the_answer(given: Given, facts: Facts) -> Iterator[Finding]:
    for ending, answer in _answers(facts):
        noise = [say for say in _other_output(ending) if say.wording.strip() or " \n" in say.wording]
        if noise and _has_effect(given.event, ending):
            line = answer.place.line
            message = f"This output shares stdout with the JSON of line {line}, which then is not read."
            arrives_as_text = ending.verdict.decision == "none" and given.event.stdout_to == "model"
            certain = _rests_on_its_answer(ending, answer) and not arrives_as_text
            yield given.finding(TEXT_AROUND_JSON, noise[0].place, message, certain=certain)


JSON_ON_STDERR = SECTION.rule(
    "json-on-stderr",
    summary="The JSON answer goes to stderr.",
    advice="Print it on stdout.",
)


@SECTION.checks_endings
def answer_on_stderr(given: Given, facts: Facts) -> Iterator[Finding]:
    for say in facts.says:
        if say.stream == "stderr" and values.is_json_object(say.value) and is_an_answer(say.sample):
            after = [ending for ending in facts.endings if say in ending.maybe]
            if after and all(ending.code != 2 and not ending.answer for ending in after):
                yield given.breakage(JSON_ON_STDERR, say.place, "Claude Code reads JSON only on stdout")


REASON_LOST = SECTION.rule(
    "reason-lost",
    summary="The hook exits 2, but its reason does not go to stderr.",
    advice="Write the reason to stderr.",
)


@SECTION.checks_endings
def block_without_a_reason(given: Given, facts: Facts) -> Iterator[Finding]:
    if given.event.reason_to == "nobody":
        return
    for ending in facts.endings:
        if not ending.exit or ending.code != 2 or ending.cause == "failure":
            continue
        if _may_pass_on_a_block(facts, ending):
            continue
        if ending.lacks_a_reason and not ending.noted("cannot-block"):
            silenced = [
                say for say in facts.discarded if say.stream == "stderr" and say.route == ending.exit.route
            ]
            has_one = any(say.wording.strip() for say in (*ending.maybe, *silenced))
            if has_one or not facts.acts:  # a program that it starts may give the reason
                message = (
                    "After exit 2 the reason is read from stderr, which is empty, so nobody is told why."
                )
                yield given.finding(REASON_LOST, ending.exit.place, message, certain=has_one)


def _may_pass_on_a_block(facts: Facts, ending: Ending) -> bool:
    """For `[ $? -eq 2 ] && exit 2`, after a child that gives the reason."""
    alike = [other for other in facts.endings if other.exit is ending.exit]
    return any(other.block is not other.exit and not other.lacks_a_reason for other in alike)
