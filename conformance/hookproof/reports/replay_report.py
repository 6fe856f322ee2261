"""What `replay` prints."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from hookproof.cases.case import Step
from hookproof.claude.main_text import main_text
from hookproof.claude.protocol.handlers import Handler
from hookproof.claude.transcripts.past import PastEvent
from hookproof.claude.transcripts.rebuilding import EventReader
from hookproof.replay.differences import Difference
from hookproof.replay.summing_up import ReplayOutcome
from hookproof.replay.tallies import HandlerTally
from hookproof.reports.terminal import paint
from hookproof.util.masking import masked_data
from hookproof.util.text import clip, count, one_line

FILES_OF_TODAY = "Hooks see your files as they are today, not as they were then. No tool call is carried out."
_CAUSES_SHOWN, _CALLS_SHOWN = 3, 10
_LONGEST_TEXT = 160
_BAR = 20  # characters


def as_json_lines(outcome: ReplayOutcome) -> Iterator[str]:
    """One document. It comes in pieces, since the calls may not fit in memory."""
    with EventReader() as reader:
        yield "{"
        yield from _json_list("calls", _calls(reader, outcome))
        yield from _json_list("other_differences", _other_differences(reader, outcome))
    yield from _json_list("handlers", map(_tally_as_json, outcome.tallies))
    yield from _json_list("notes", [FILES_OF_TODAY, *outcome.notes])
    yield f'  "complete": {json.dumps(outcome.is_whole)}\n}}'


def _calls(reader: EventReader, outcome: ReplayOutcome) -> Iterator[dict[str, Any]]:
    differing = {id(one.event): one for one in outcome.differences}
    for event, response in outcome.answered():
        if event.name == "PreToolUse":
            call = {"tool": event.tool, "input": reader.tool_input(event)}
            decisions = {"then": event.then, "now": response.decision, "sent": event.reached_hooks}
            yield call | decisions | _origin(event) | _about(differing.get(id(event)))


def _other_differences(reader: EventReader, outcome: ReplayOutcome) -> Iterator[dict[str, Any]]:
    for one in outcome.differences:
        event = one.event
        if event.name != "PreToolUse":
            told = {"event": event.name, "text": _subject(reader, event), "then": event.then, "now": one.now}
            yield told | _origin(event) | _about(one)


def _json_list(name: str, items: Iterable[Any]) -> Iterator[str]:
    yield f'  "{name}": ['
    earlier = None
    for item in items:
        if earlier:
            yield f"    {earlier},"
        earlier = json.dumps(masked_data(item))
    if earlier:
        yield f"    {earlier}"
    yield "  ],"


def _origin(event: PastEvent) -> dict[str, Any]:
    return {"time": event.time, "transcript": event.scene.file.name, "agent": event.scene.agent_id}


def _about(difference: Difference | None) -> dict[str, Any]:
    if difference is None:
        return {"differs": False}
    told = {"command": difference.command, "reason": difference.reason, "why": difference.why}
    return {"differs": difference.counts, **told}


def _tally_as_json(tally: HandlerTally) -> dict[str, Any]:
    handler, median = tally.handler, tally.median_seconds
    return {
        "event": tally.event,
        "command": tally.command,
        "loaded": handler is not None,
        "file": handler and handler.file,
        "line": handler and handler.line,
        "matched": tally.matched,
        "failed_then": tally.failed_then.total(),
        "failed_now": tally.failed_now.total(),
        "not_judged": tally.hindered.total(),
        "median_ms": None if median is None else round(median * 1000, 1),
        "total_ms": round(tally.total_seconds * 1000),
        "causes_then": _causes_as_json(tally.failed_then),
        "causes_now": _causes_as_json(tally.failed_now),
        "why_not_judged": _causes_as_json(tally.hindered),
        "refused": _causes_as_json(tally.refused),
        "why_never": tally.why_never,
    }


def _causes_as_json(causes: Counter[str]) -> list[dict[str, Any]]:
    return [{"cause": cause, "times": times} for cause, times in causes.most_common()]


def as_text(outcome: ReplayOutcome) -> str:
    tallies = outcome.tallies
    counted = [one for one in outcome.differences if one.counts]
    excused = [one for one in outcome.differences if not one.counts]
    with EventReader() as reader:
        sections = {
            "Failed then": _failed_then(tallies),
            "Fails now": _with_causes((tally, tally.failed_now) for tally in tallies),
            "Decided differently now": _differences(reader, counted),
            "Different, but not counted": _differences(reader, excused),
            "Not judged": _with_causes((tally, tally.hindered) for tally in tallies),
            "Held back by the sandbox": _with_causes((tally, tally.refused) for tally in tallies),
            "Never matched": _never_matched(tallies),
            "Time": _chart(tallies),
        }
        bodies = {title: "\n".join(lines) for title, lines in sections.items()}
    parts = ["\n".join([FILES_OF_TODAY, *(one_line(f"Note: {note}.") for note in outcome.notes)])]
    parts += [f"{paint(title, bold=True)}\n{body}" for title, body in bodies.items() if body]
    return "\n\n".join([*parts, _last_line(outcome)])


def _heading(event: str, command: str | None, handler: Handler | None) -> str:
    if command is None:
        return f"  {event}, by a hook that the transcript does not name"
    place = f"{handler.file}:{handler.line}" if handler else "not loaded now"
    return one_line(f"  {event} {clip(command, _LONGEST_TEXT)} ({place})")


def _causes(tally: HandlerTally, causes: Counter[str]) -> Iterator[str]:
    yield _heading(tally.event, tally.command, tally.handler)
    for cause, times in causes.most_common(_CAUSES_SHOWN):
        yield one_line(f"    {count(times, 'time')}: {cause}")
    if others := causes.most_common()[_CAUSES_SHOWN:]:
        yield f"    {count(sum(times for _, times in others), 'time')} in other ways"


def _with_causes(tallies: Iterable[tuple[HandlerTally, Counter[str]]]) -> Iterator[str]:
    for tally, causes in tallies:
        if causes:
            yield from _causes(tally, causes)


def _failed_then(tallies: list[HandlerTally]) -> Iterator[str]:
    for tally in sorted(tallies, key=lambda tally: -tally.failed_then.total()):
        if tally.failed_then:
            yield from _causes(tally, tally.failed_then)
            if tally.last_failed:
                yield one_line(f"    last at {tally.last_failed[:16].replace('T', ' ')} UTC")


def _differences(reader: EventReader, differences: list[Difference]) -> Iterator[str]:
    by_handler: dict[str, list[Difference]] = {}
    for one in differences:
        by_handler.setdefault(_heading(one.event.name, one.command, one.handler), []).append(one)
    for heading, own in by_handler.items():
        yield heading
        by_kind: dict[tuple[str, str, str | None], list[Difference]] = {}
        for one in own:
            by_kind.setdefault((one.event.then, one.now, one.why), []).append(one)
        for (then, now, why), alike in by_kind.items():
            remark = f" ({why})" if why else ""
            yield one_line(f"    {then} then, {now} now, {count(len(alike), 'time')}{remark}")
            yield from _examples(reader, alike)


def _examples(reader: EventReader, alike: list[Difference]) -> Iterator[str]:
    examples = Counter((_subject(reader, one.event), one.reason.partition("\n")[0]) for one in alike)
    for (subject, reason), times in examples.most_common(_CALLS_SHOWN):
        repeats = f" ({times:,} times)" if times > 1 else ""
        said = paint(one_line(f"  # {clip(reason, _LONGEST_TEXT)}"), dim=True) if reason else ""
        yield one_line(f"      {subject}{repeats}") + said
    if len(examples) > _CALLS_SHOWN:
        yield f"      and {len(examples) - _CALLS_SHOWN:,} more; --format json has all"


def _subject(reader: EventReader, event: PastEvent) -> str:
    if event.tool:
        given = reader.tool_input(event)
        text = main_text(Step(tool=event.tool, input=given)) or json.dumps(given, ensure_ascii=False)
        return f"{event.tool} {clip(text, _LONGEST_TEXT)}"
    fields = reader.fields(event)
    return clip(
        str(fields.get("prompt") or fields.get("last_assistant_message") or event.name), _LONGEST_TEXT
    )


def _never_matched(tallies: list[HandlerTally]) -> Iterator[str]:
    for tally in tallies:
        if tally.why_never:
            yield _heading(tally.event, tally.command, tally.handler)
            yield from (one_line(f"    {line}") for line in tally.why_never)


def _chart(tallies: list[HandlerTally]) -> Iterator[str]:
    timed = [tally for tally in tallies if tally.median_seconds is not None]
    timed.sort(key=lambda tally: -tally.total_seconds)
    if timed:
        yield paint(f"  {'in all':>8} {'median':>8} {'events':>7}", dim=True)
    for tally in timed:
        bar = "█" * max(1, round(_BAR * tally.total_seconds / timed[0].total_seconds))
        times = f"{_duration(tally.total_seconds):>8} {_duration(tally.median_seconds or 0):>8}"
        name = one_line(f"{tally.event} {clip(tally.command, 80)}")
        remark = " (async: nobody waits for it)" if tally.handler and tally.handler.is_async else ""
        yield f"  {times} {tally.matched:>7,}  {bar:<{_BAR}}  {name}{remark}"


def _duration(seconds: float) -> str:
    if seconds >= 120:
        return f"{seconds / 60:.0f} min"
    return f"{seconds:.1f} s" if seconds >= 1 else f"{seconds * 1000:.0f} ms"


def _last_line(outcome: ReplayOutcome) -> str:
    calls = sum(event.name == "PreToolUse" for event, _ in outcome.answered())
    scope = f"{count(calls, 'call')} in {count(len(outcome.replayed), 'session')}"
    differing = sum(one.counts for one in outcome.differences)
    failed_now = sum(tally.failed_now.total() for tally in outcome.tallies)
    failed_then = sum(tally.failed_then.total() for tally in outcome.tallies)
    line = f"{scope}{'' if outcome.is_whole else ' so far'}: {count(differing, 'decision')} changed, "
    line += f"{count(failed_now, 'failure')} now, {failed_then:,} then"
    if outcome.has_failed:
        return paint(line, "red", bold=True)
    is_clean = outcome.is_whole and not failed_then and not outcome.why_no_verdict
    return paint(line, "green" if is_clean else "yellow", bold=True)
