"""Faults in whether, and how, a hook blocks."""

from collections.abc import Iterator

from hookproof.check.advice import how_to_be_heard, how_to_block
from hookproof.check.facts.effects import Ending, Exit, Location, Say
from hookproof.check.facts.gathered import Facts
from hookproof.check.facts.given import Given
from hookproof.check.facts.routes import has, is_rare
from hookproof.check.facts.values import is_json_object
from hookproof.check.finding import Finding
from hookproof.check.rules.section import Section
from hookproof.check.vocabulary import ADVICE, BLOCK, REFUSAL
from hookproof.claude.protocol.events import GUARD_EVENTS, STOP_CAP, STOPS
from hookproof.util.lazy_pattern import lazy_pattern

SECTION = Section("Control")

_GATES = ("PreToolUse", "UserPromptSubmit")  # the events that people hook in order to refuse something


def _decisions(facts: Facts) -> Iterator[tuple[Ending, Exit | Say]]:
    """The endings in which the hook makes up its mind, as against giving up on an error."""
    for ending in facts.endings:
        if ending.decider and ending.cause != "failure":
            yield ending, ending.decider


def _ever_blocks(facts: Facts) -> bool:
    return any(ending.blocks for ending in facts.endings)


def _never_decides(facts: Facts) -> bool:
    """All of its code was followed, and every way through it ends with exit 0 and no decision."""
    if facts.partial:
        return False
    return all(ending.code == 0 and ending.verdict.decision == "none" for ending in facts.endings)


def _is_an_idle_gate(given: Given, facts: Facts) -> bool:
    """It stands where guards do, and has no effect of any kind."""
    return given.event.name in _GATES and _never_decides(facts) and not facts.acts and not facts.says


EXIT_CODE = SECTION.rule(
    "exit-code",
    summary="The hook refuses with a code other than 2, which does not block.",
    advice="Exit 2.",
)
_REPORTS_ITS_OWN_TROUBLE = lazy_pattern(r"(?i)not (found|installed)|usage|non-block")


@SECTION.checks_endings
def refusal_with_another_code(given: Given, facts: Facts) -> Iterator[Finding]:
    handler = given.handler
    if handler.blocks_on_failure or handler.is_async or handler.event == "WorktreeCreate":
        return
    for ending, decider in _decisions(facts):
        loses_its_context = given.event.stdout_to == "model" and ending.code == 1 and not ending.stdout
        if not ending.noted("exit-code") and not loses_its_context:
            continue
        said = ending.last_words
        if not _is_meant_to_count(given, facts, ending) or _REPORTS_ITS_OWN_TROUBLE.search(said):
            continue
        if not given.event.blocking or _always_briefs(given, facts, ending):
            loss, advice = "and the model does not get the output", "Exit 0, with the text on stdout."
        else:
            loss, advice = "but blocks nothing, and the model is not told", ""
        message = f"Exit {ending.code} is reported as an error, {loss}."
        certain = not ADVICE.match(said.strip())
        yield given.finding(EXIT_CODE, decider.place, message, certain=certain, advice=advice)


def _always_briefs(given: Given, facts: Facts, ending: Ending) -> bool:
    """It says the same on every event, of a kind whose output the model reads."""
    is_unconditional = not ending.route_to_decision and not facts.partial
    return given.event.stdout_to == "model" and bool(ending.last_words) and is_unconditional


def _is_meant_to_count(given: Given, facts: Facts, ending: Ending) -> bool:
    """Exit 1 is right for a hook that only warns the user, and wrong for one that refuses or briefs."""
    said = ending.last_words
    if REFUSAL.search(said) or _always_briefs(given, facts, ending):
        return True
    guards_the_event = given.event.name in _GATES and ending.cause in ("match", None)
    guards_the_stop = facts.reads_stop_hook_active and bool(said)
    return (guards_the_event or guards_the_stop) and not _ever_blocks(facts) and not ADVICE.search(said)


@SECTION.checks_endings
def bare_test_as_a_guard(given: Given, facts: Facts) -> Iterator[Finding]:
    """For `! grep -q DROP`."""
    if not _is_an_idle_gate(given, facts) or given.handler.blocks_on_failure:
        return
    if facts.patterns and any(ending.fails_a_test for ending in facts.endings):
        yield given.finding(EXIT_CODE, given.origin, "A test that fails gives exit 1, which blocks nothing.")


UNHEARD = SECTION.rule(
    "unheard",
    summary="The hook prints a message where nobody reads it, and does not block.",
    advice="Print it where this event has it read, or block.",
)
_OPENS_WITH_A_REFUSAL = lazy_pattern(r"(?i)\W*(blocked|denied|refus)")
_REFUSAL_IN_A_MESSAGE = lazy_pattern(r'(?i)"(systemMessage|\w*reason)": "\W*(blocked|denied|refus)')


@SECTION.checks_endings
def redirected_answer(given: Given, facts: Facts) -> Iterator[Finding]:
    """For `guard.sh >>log`."""
    prints_something_unknown = any(say.stream == "stdout" and not say.wording for say in facts.says)
    if prints_something_unknown or any(ending.answer or ending.code == 2 for ending in facts.endings):
        return
    for say in facts.discarded:
        if "hookSpecificOutput" in say.sample:
            cause = "This answer is redirected, and never reaches Claude Code"
            yield given.breakage(UNHEARD, say.place, cause, advice="Leave its stdout to Claude Code.")


@SECTION.checks_endings
def plain_text_and_exit_0(given: Given, facts: Facts) -> Iterator[Finding]:
    """For `echo Blocked` with no `exit 2`, and for a reminder on a stream that nobody reads."""
    says = [say for say in facts.says if say.wording.strip() and not has(say.route, "failure")]
    if not says or not _only_prints_text(facts):
        return
    event = given.event
    for say in says:
        if event.name in _GATES and has(say.route, "match") and _OPENS_WITH_A_REFUSAL.match(say.wording):
            message = "The hook says that it refuses, but exits 0, so nothing is blocked."
            yield given.finding(UNHEARD, say.place, message, advice=how_to_block(event))
    is_unread = event.stdout_to == "nobody" or all(say.stream == "stderr" for say in facts.says)
    if is_unread and not (facts.acts or _ever_blocks(facts)):
        message = f"After exit 0 nobody sees the {says[0].stream} of a {event.name} hook."
        is_a_briefing = event.stdout_to == "model" and event.name != "PreCompact"
        yield given.finding(
            UNHEARD, says[0].place, message, certain=is_a_briefing, advice=how_to_be_heard(event)
        )


def _only_prints_text(facts: Facts) -> bool:
    if facts.partial or any(is_json_object(say.value) for say in facts.says):
        return False
    return all(one.code == 0 or has(one.route, "failure") for one in facts.exits)


@SECTION.checks_endings
def refusal_without_a_decision(given: Given, facts: Facts) -> Iterator[Finding]:
    """For `{"systemMessage": "Blocked"}`."""
    if given.event.name not in _GATES or not _never_decides(facts):
        return
    for ending in facts.endings:
        if ending.answer and has(ending.route, "match") and _REFUSAL_IN_A_MESSAGE.search(ending.stdout):
            message = "The answer says that it refuses, but holds no decision, so nothing is blocked."
            yield given.finding(UNHEARD, ending.answer.place, message, advice=how_to_block(given.event))


BLOCK_SWALLOWED = SECTION.rule(
    "block-swallowed",
    summary="An `exit 2` does not reach Claude Code.",
    advice="Keep it out of pipelines, subshells, `|| true` and a bare `except:`.",
)


@SECTION.checks_endings
def exit_2_that_is_lost(given: Given, facts: Facts) -> Iterator[Finding]:
    if not given.event.blocking:
        return
    for block in dict.fromkeys(ending.block for ending in facts.endings if ending.block):
        after = [ending for ending in facts.endings if ending.block is block]
        may_arrive = any(ending.code in (2, None) or ending.blocks for ending in after)
        if not may_arrive and not has(block.route[-1:], "failure"):
            message = "This `exit 2` is lost on its way to Claude Code, so nothing is blocked."
            certain = _is_meant_for_the_host(given, facts, block)
            yield given.finding(BLOCK_SWALLOWED, block.place, message, certain=certain)


def _is_meant_for_the_host(given: Given, facts: Facts, block: Exit) -> bool:
    """A hook that guards nothing may run another script for its side effects alone."""
    helpers = list(facts.scripts)[1:]
    if given.event.name not in _GATES and block.place.file in helpers:
        return False
    return has(block.route, "match") or not block.route


CANNOT_BLOCK = SECTION.rule(
    "cannot-block",
    summary="The hook blocks in a way that does not stop this event.",
    advice="Block in the way that this event takes, or on an event that comes before the action.",
)
_ALL_IS_WELL = lazy_pattern(r"(?i)\b(ok|pass\w*|done|complete\w*|clean|success\w*|good|fine|no )")


def _cannot_block(given: Given, place: Location, message: str, *, certain: bool = True) -> Finding:
    return given.finding(CANNOT_BLOCK, place, message, certain=certain, advice=how_to_block(given.event))


@SECTION.checks_endings
def block_of_an_event_that_takes_none(given: Given, facts: Facts) -> Iterator[Finding]:
    if given.event.known == "named":
        return
    for ending, decider in _decisions(facts):
        if cause := ending.noted("cannot-block"):
            may_only_report = ending.code == 2 and ending.cause == "unsure"
            certain = not may_only_report or bool(REFUSAL.search(ending.last_words))
            yield _cannot_block(given, decider.place, f"This blocks nothing: {cause}.", certain=certain)


@SECTION.checks_endings
def guard_after_the_tool(given: Given, facts: Facts) -> Iterator[Finding]:
    """For a PostToolUse hook that refuses a command or a path, and not what came of it."""
    if given.event.name != "PostToolUse" or facts.acts:
        return
    for ending, decider in _decisions(facts):
        if ending.blocks and REFUSAL.search(ending.last_words) and _rests_on_the_call_alone(ending):
            message = "On PostToolUse the tool has already run, so this prevents nothing."
            yield _cannot_block(given, decider.place, message)


def _rests_on_the_call_alone(ending: Ending) -> bool:
    route = ending.route_to_decision
    patterns = [pattern for branch in route for pattern in branch.patterns]
    if not patterns or has(route, "unsure"):
        return False
    return all(one.direct and one.field[-1:] in (("command",), ("file_path",)) for one in patterns)


@SECTION.checks_endings
def continue_in_place_of_a_block(given: Given, facts: Facts) -> Iterator[Finding]:
    """`continue` is about the whole turn, and neither of its values is a block."""
    event = given.event.name
    for ending in facts.endings:
        answer, verdict = ending.answer, ending.verdict
        if answer is None:
            continue
        asks_to_go_on = '"continue": true' in ending.stdout and '"reason"' in ending.stdout
        if (
            event == "PreToolUse"
            and verdict.ends_turn
            and verdict.decision == "none"
            and has(answer.route, "match")
        ):
            message = '`"continue": false` ends the turn only after the tool has run.'
            yield _cannot_block(given, answer.place, message)
        elif event in STOPS and asks_to_go_on and _never_decides(facts):
            message = '`"continue": true` is the default, and keeps nobody working: that takes a block.'
            certain = not facts.acts and not _ALL_IS_WELL.search(ending.stdout)
            yield _cannot_block(given, answer.place, message, certain=certain)
        elif verdict.ends_turn and facts.reads_stop_hook_active and not _ever_blocks(facts):
            message = '`"continue": false` ends the turn, where a block prolongs it.'
            yield _cannot_block(given, answer.place, message)


ASYNC_BLOCK = SECTION.rule(
    "async-block",
    summary="A handler that blocks is `async`, so Claude Code does not wait for it.",
    advice="Remove `async`.",
)


@SECTION.checks_endings
def block_that_comes_too_late(given: Given, facts: Facts) -> Iterator[Finding]:
    handler = given.handler
    if not handler.is_async or not _ever_blocks(facts):
        return
    is_a_gate = handler.event in GUARD_EVENTS
    if is_a_gate or not handler.keys.get("asyncRewake"):  # whose exit 2 wakes the model later
        message = "Claude Code does not wait for an async handler, so its block comes too late."
        yield given.finding(ASYNC_BLOCK, given.origin, message, certain=is_a_gate or handler.event in STOPS)


ALLOW_BY_DEFAULT = SECTION.rule(
    "allow-by-default",
    summary="A guard answers `allow` to all that it does not refuse.",
    advice="Print nothing, so that the usual permission check runs.",
)


@SECTION.checks_endings
def guard_that_allows_the_rest(given: Given, facts: Facts) -> Iterator[Finding]:
    if given.event.name != "PreToolUse" or given.handler.condition:
        return
    is_a_guard = any(ending.blocks and has(ending.route, "match") for ending in facts.endings)
    ordinary = [ending for ending in facts.endings if not is_rare(ending.route)]
    may_abstain = any(ending.code == 0 and ending.verdict.decision == "none" for ending in ordinary)
    if not is_a_guard or may_abstain:
        return
    for ending in facts.endings:
        if ending.answer and ending.verdict.decision == "allow" and not is_rare(ending.answer.route):
            message = (
                "`allow` skips the permission prompt, here for every call that the hook does not refuse."
            )
            yield given.finding(ALLOW_BY_DEFAULT, ending.answer.place, message)


STOP_LOOP = SECTION.rule(
    "stop-loop",
    summary="A Stop hook blocks again after its own block.",
    advice="Exit 0 when `stop_hook_active` is true.",
)
_STOP_FLAG = lazy_pattern("stop_hook_active")


@SECTION.checks_endings
def stop_hook_that_never_lets_go(given: Given, facts: Facts) -> Iterator[Finding]:
    if given.event.name not in STOPS or given.handler.is_async or not _ever_blocks(facts):
        return
    consequence = f"so the model can be sent back {STOP_CAP} times in a row."
    if _always_blocks(facts):
        yield given.finding(STOP_LOOP, given.origin, f"It blocks every stop, {consequence}")
    elif not _may_let_go(given, facts):
        message = f"It never looks at `stop_hook_active`, {consequence}"
        yield given.finding(STOP_LOOP, given.origin, message, certain=False)


def _may_let_go(given: Given, facts: Facts) -> bool:
    """It knows of the flag, keeps some state, or waits for something that the agent can change."""
    if facts.may_do_more or _STOP_FLAG.search(given.handler.name) or facts.mentions(_STOP_FLAG):
        return True
    return all(has(ending.route, "unsure") for ending in facts.endings if ending.blocks)


def _always_blocks(facts: Facts) -> bool:
    """`tests.sh || exit 2` does not count, even if the tests fail today."""
    usual = [ending for ending in facts.endings if not has(ending.route, "failure")]
    if facts.partial or not usual or not all(ending.blocks for ending in usual):
        return False
    final = {ending.exit for ending in facts.endings}
    return all(one in final for one in facts.exits if one.code)


ERREXIT = SECTION.rule(
    "errexit",
    summary="Under `set -e`, a search that finds nothing ends the hook.",
    advice="Add `|| true`, or test the command with `if`.",
)


@SECTION.checks_endings
def search_under_errexit(given: Given, facts: Facts) -> Iterator[Finding]:
    for place, command in facts.tripwires.items():
        cause = f"Under `set -e`, the script ends with exit 1 whenever `{command}` fails"
        yield given.breakage(ERREXIT, place, cause)


NEVER_BLOCKS = SECTION.rule(
    "never-blocks",
    summary="No event seems to lead to the guard's block. An error of `test` if none does.",
    advice="Call the function that holds the check, and look at the exits and conditions before it.",
)


@SECTION.checks_code
def guard_that_tests_an_unset_variable(given: Given, facts: Facts) -> Iterator[Finding]:
    """For a script that sets `$cmd` and tests `$command`."""
    if facts.partial or facts.patterns or not facts.mentions(BLOCK):
        return
    for name, place in facts.unset.items():
        if name.islower():  # others may come from the user's environment
            message = f"Nothing sets ${name} here, and nothing from the event is compared."
            yield given.finding(NEVER_BLOCKS, place, message, certain=False)


@SECTION.checks_endings
def block_that_is_never_reached(given: Given, facts: Facts) -> Iterator[Finding]:
    """For a script whose `main` is never called."""
    if _is_an_idle_gate(given, facts) and facts.mentions(BLOCK):
        message = "No event leads to the block in its script."
        yield given.finding(NEVER_BLOCKS, given.origin, message, certain=False)


NOT_FOLLOWED = SECTION.rule(
    "not-followed",
    summary="The hook is too long to be read to its end, so later faults are missed.",
    advice="Run `hookproof test`, and write cases for it.",
)
OUTLASTS_TIMEOUT = SECTION.rule(
    "outlasts-timeout",
    summary="The hook sleeps for longer than its `timeout`.",
    advice="Raise the `timeout`.",
)


@SECTION.checks_endings
def sleep_past_the_timeout(given: Given, facts: Facts) -> Iterator[Finding]:
    handler = given.handler
    if facts.sleeps >= handler.timeout and not handler.is_async:
        cause = f"It sleeps {facts.sleeps:g} s and is ended after {handler.timeout:g}"
        is_capped = handler.event == "SessionEnd" and handler.plugin is not None
        advice = 'A plugin cannot raise that limit. Give the handler `"async": true`.' if is_capped else ""
        yield given.breakage(OUTLASTS_TIMEOUT, given.origin, cause, advice=advice)
