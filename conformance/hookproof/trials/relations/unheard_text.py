"""The hook has words for the model: the model gets them."""

from collections.abc import Iterator

from msgspec.structs import replace

from hookproof.check.advice import how_to_be_heard, how_to_block
from hookproof.check.finding import Finding, Rule
from hookproof.claude.protocol.events import GUARD_EVENTS, STOPS, event_named
from hookproof.trials import complaints, hints, phrasing
from hookproof.trials.heard_answers import real_answers
from hookproof.trials.reaction import Reaction
from hookproof.trials.relation import relation
from hookproof.trials.relations.provoked import provoked
from hookproof.trials.trial import Trial
from hookproof.util.text import clip

UNHEARD_TEXT = Rule(
    "trial-unheard",
    "The handler says something that is meant for the model in a place where the model does not get it.",
    "With a block, put all of it in the reason (stderr, after exit 2). Otherwise answer `additionalContext`.",
)

_STDOUT, _STDERR, _MESSAGE = "on stdout", "on stderr", "in `systemMessage`"
_STOP_REASON, _REASON = "in `stopReason`", "as the reason for no block"
_MOST_LINES, _LONGEST_LINE = 50, 400  # each is searched for in what the model got, which may be megabytes
_BARE_REFUSAL = 3  # words, as in "Blocked by policy"
# Here a message to the user is nothing unusual, even if it asks for something.
_BETWEEN_TURNS = ("SessionStart", *STOPS)


@relation(after=[provoked], is_last=True)
def unheard_text(trial: Trial) -> Iterator[Finding]:
    event = event_named(trial.event)
    can_tell_the_model = event.reason_to == "model" or "additionalContext" in (event.output or ())
    if not can_tell_the_model or trial.handler.is_async:
        return
    answers = real_answers(trial)
    routine = {line.strip() for seen in answers if not seen.effect for line in seen.unheard.splitlines()}
    for seen in answers:
        if seen.note("overruled"):
            continue
        if seen.effect == "block" and event.reason_to == "model":
            yield from _beside_a_block(seen, routine)
        elif seen.effect in (None, "allow") and seen.code == 0 and not _rewrites(seen):
            yield from _with_no_block(seen)
    if all(map(_does_nothing_else, answers)) and not hints.means_to_block(trial.target.source):
        yield from _as_its_only_work(trial, answers)


def _does_nothing_else(seen: Reaction) -> bool:
    """As far as a trace tells. A program that it has missed might have done something."""
    has_answered = seen.effect or seen.code or seen.verdict.answer or seen.verdict.user_sees
    has_acted = seen.paths("wrote") or seen.called or seen.missing
    return seen.run.trace is not None and not (has_answered or has_acted)


def _as_its_only_work(trial: Trial, answers: list[Reaction]) -> Iterator[Finding]:
    """A log is printed on every event. A remark on one event, or a briefing, is meant to be read."""
    for seen in answers:
        is_a_remark = not trial.usual(seen).unheard
        is_a_briefing = trial.event == "SubagentStart" and not seen.run.stderr
        if not (is_a_remark or is_a_briefing) or complaints.shows_a_failure(seen.unheard):
            continue
        for place, text in _lost_texts(seen).items():
            if phrasing.is_news(_without_our_words(seen, text)):
                found = _finding(seen, place, text, "which nobody gets, and does nothing else")
                yield replace(found, advice=how_to_be_heard(event_named(trial.event)))


def _rewrites(seen: Reaction) -> bool:
    return any(key.startswith("updated") for key in seen.verdict.specific)


def _lost_texts(seen: Reaction) -> dict[str, str]:
    """By where they stand."""
    answer = seen.verdict.answer
    texts = {
        _STDOUT: "" if answer or seen.run.stdout.lstrip().startswith("{") else seen.run.stdout,
        _STDERR: "" if complaints.lacks_a_repository(seen.run.stderr) else seen.run.stderr,
        _MESSAGE: answer.get("systemMessage", ""),
        _STOP_REASON: answer.get("stopReason", ""),
        _REASON: seen.verdict.specific.get("permissionDecisionReason") or answer.get("reason", ""),
    }
    lost = {}
    for place, text in texts.items():
        lines = [line.strip()[:_LONGEST_LINE] for line in text.splitlines()[:_MOST_LINES]]
        if kept := [line for line in lines if line not in seen.verdict.model_sees]:
            lost[place] = "\n".join(kept)
    return lost


def _beside_a_block(seen: Reaction, routine: set[str]) -> Iterator[Finding]:
    """The routine lines are those that it also prints when it has no objection."""
    reason = seen.verdict.model_sees.strip()
    for place, text in _lost_texts(seen).items():
        if not reason:
            yield _finding(seen, place, text, "and gives the model no reason for its block")
        elif details := _details(place, [line for line in text.splitlines() if line not in routine], reason):
            yield _finding(seen, place, details, f"but the model gets only `{_shown(reason)}`")


def _details(place: str, lines: list[str], reason: str) -> str:
    """The lines that say what is wrong, where the reason says only that something is."""
    if not lines or phrasing.locates_a_fault(reason):
        return ""
    if findings := [line for line in lines if phrasing.lists_findings(line)]:
        return findings[0]
    if place == _MESSAGE:  # it may well be the user's version of the reason
        is_bare = len(reason.split()) <= _BARE_REFUSAL and not phrasing.instructs(reason)
        return lines[0] if is_bare and phrasing.instructs(lines[0]) else ""
    news = [line for line in lines if phrasing.complains(line) or not phrasing.reports_progress(line)]
    is_a_summary = "\n" not in reason and (place == _STDOUT or phrasing.points_to_other_text(reason))
    return news[0] if news and is_a_summary else ""


def _with_no_block(seen: Reaction) -> Iterator[Finding]:
    event = event_named(seen.step.event)
    for place, text in _lost_texts(seen).items():
        own = _without_our_words(seen, text)
        if event.name in GUARD_EVENTS and place in (_MESSAGE, _REASON) and phrasing.announces_a_block(own):
            found = _finding(seen, place, text, "but blocks nothing")
            yield replace(found, advice=how_to_block(event))
        elif _is_for_the_model(seen, place, own):
            found = _finding(seen, place, text, "which the model never gets")
            yield replace(found, advice=how_to_be_heard(event))


def _without_our_words(seen: Reaction, text: str) -> str:
    """A logger repeats its event, and we made that of the hook's own words."""
    ours = [seen.step.prompt, seen.step.output, seen.step.message, *seen.step.input.values()]
    for words in sorted((one.strip() for one in ours if isinstance(one, str)), key=len, reverse=True):
        if len(words.split()) > 2:
            text = text.replace(words, "…")
    return text


def _is_for_the_model(seen: Reaction, place: str, text: str) -> bool:
    event, source = seen.step.event, seen.target.source
    if phrasing.addresses_the_model(text):
        return True
    if place in (_MESSAGE, _STOP_REASON):
        if phrasing.author_means_the_user(source):
            return False
        is_its_only_way = "additionalContext" not in source and not hints.means_to_block(source)
        if is_its_only_way and phrasing.comment_means_the_model(source):
            return True
        if event in _BETWEEN_TURNS and not phrasing.author_means_the_model(source):
            return event == "SessionStart" and phrasing.states_a_rule(text)
    if place == _REASON and event in STOPS and phrasing.complains(text):
        return True
    if place == _STDERR and event_named(event).stdout_to == "model" and not seen.paths("wrote"):
        return phrasing.instructs(text) or phrasing.informs(text)
    return phrasing.instructs(text) or (event == "PostToolUse" and phrasing.locates_a_fault(text))


def _finding(seen: Reaction, place: str, text: str, consequence: str) -> Finding:
    return seen.target.warning(
        UNHEARD_TEXT, f"answers {seen.occasion} with `{_shown(text)}` {place}, {consequence}"
    )


def _shown(text: str) -> str:
    return clip(" ".join(text.split()), 100)
