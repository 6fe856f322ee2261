"""What `fire` prints."""

import json
import shlex
from collections.abc import Iterator
from textwrap import indent
from typing import Any

from msgspec.structs import asdict

from hookproof.claude.protocol.events import event_named
from hookproof.claude.protocol.handlers import FUNCTION, Handler
from hookproof.engine import refusals
from hookproof.project.delivery import Delivery, Matched
from hookproof.reports.terminal import paint
from hookproof.util.masking import masked_data
from hookproof.util.text import clip, count, printable

_COLOURS = {"block": "red", "ask": "yellow", "allow": "green", "none": None, "unknown": "yellow"}


def as_json(delivery: Delivery) -> str:
    seen = delivery.seen
    report = {
        "event": delivery.payload["hook_event_name"],
        "decision": _decision(delivery),
        "model_sees": seen.model_sees,
        "user_sees": seen.user_sees,
        "handlers": [_entry(one) for one in delivery.matched],
        "missed": [{**_identity(handler), "why": why} for handler, why in delivery.missed],
        "problems": [
            {"file": one.file, "line": one.line, "cause": str(one)} for one in delivery.load_failures
        ],
        "changes": _changes(delivery),
        "called": [asdict(call) for call in seen.called],
        "env_file": seen.env_file,
        "refused": seen.refusals,
        "payload": delivery.payload,
    }
    return json.dumps(masked_data(report), indent=2)


def _entry(one: Matched) -> dict[str, Any]:
    run = asdict(one.run) if one.run else {"state": "not-run", "exit_code": None}
    shown = {
        key: value for key, value in run.items() if key not in ("name", "memory_kib", "seconds", "trace")
    }
    return {**_identity(one.handler), **shown, "notes": [note.text for note in one.verdict.notes]}


def _identity(handler: Handler) -> dict[str, Any]:
    place = {"layer": handler.layer, "file": handler.file, "line": handler.line}
    return {"type": handler.type, "command": handler.name, "matcher": handler.matcher, **place}


def _changes(delivery: Delivery) -> dict[str, str]:
    changes = delivery.seen.changes
    return {path: change["how"] for path, change in changes.items() if change["how"] != "unchanged"}


def as_text(delivery: Delivery, with_payload: bool) -> str:
    payload, seen = delivery.payload, delivery.seen
    title = " ".join(str(payload[key]) for key in ("hook_event_name", "tool_name") if key in payload)
    parts = [paint(printable(f"{title}: {count(len(delivery.matched), 'handler')} matched"), bold=True)]
    if not (delivery.matched or delivery.missed):
        parts.append("No handler for this event is in the settings and plugins that were read.")
    if with_payload:
        parts.append(printable(json.dumps(payload, indent=2, ensure_ascii=False)))
    parts += [printable(f"{one.file}:{one.line}: {one}") for one in delivery.load_failures]
    parts += ["\n".join(_matched(one)) for one in delivery.matched]
    parts += [f"{_heading(handler)}\n{_row('not run', why)}" for handler, why in delivery.missed]
    changed = "\n".join(f"{path} ({how})" for path, how in _changes(delivery).items())
    outcome = [
        paint(
            _row("decision", f"{_decision(delivery)}: {_meaning(delivery)}", ""),
            _COLOURS[_decision(delivery)],
            bold=True,
        ),
        _row("model sees", seen.model_sees or "nothing", ""),
        _row("user sees", seen.user_sees or "nothing", ""),
        _row("changed", changed or "nothing", ""),
    ]
    for call in seen.called:
        outcome.append(_row("called", str(call), ""))
        if call.stdin:
            outcome.append(_row("stdin", call.stdin))
    if seen.env_file:
        outcome.append(_row("env file", seen.env_file, ""))
    if seen.refusals:
        outcome.append(paint(_row("refused", refusals.describe(seen.refusals), ""), "yellow"))
    return "\n\n".join([*parts, "\n".join(outcome)])


def _heading(handler: Handler) -> str:
    place = paint(printable(f"{handler.file}:{handler.line}"), bold=True)
    return f"{place} {printable(clip(handler.name, 200))}"


def _matched(one: Matched) -> Iterator[str]:
    yield _heading(one.handler)
    if one.run is None:
        yield _row("not run", one.why_not)
        return
    run = one.run
    new_input = one.verdict.specific.get("updatedInput")
    rows = {
        "argv": shlex.join(run.argv),
        "exit": run.trouble or f"{run.exit_code} ({run.state})",
        "stdout": run.stdout,
        "stderr": run.stderr,
        "new input": json.dumps(new_input, ensure_ascii=False) if new_input else "",
        "note": "\n".join(note.text for note in one.verdict.notes),
    }
    if one.handler.type == FUNCTION:  # it is no process
        rows = {"outcome": run.trouble or run.state, "answer": run.stdout, "error": run.stderr}
    yield from (_row(label, text) for label, text in rows.items() if text)


def _row(label: str, text: str, margin: str = "  ") -> str:
    body = indent(printable(clip(text.rstrip("\n"))), " " * 12, lambda _: True)
    return f"{margin}{label}".ljust(12) + body[12:]


def _decision(delivery: Delivery) -> str:
    return "unknown" if delivery.seen.unjudged else delivery.seen.decision


def _meaning(delivery: Delivery) -> str:
    if delivery.seen.unjudged:
        return delivery.seen.unjudged
    event = event_named(delivery.payload["hook_event_name"])
    return {
        "block": f"Claude Code {event.blocking or 'refuses the call'}",
        "ask": "Claude Code asks the user",
        "allow": "the tool runs without a permission check",
        "none": "no hook decided, and Claude Code goes on as usual",
    }[delivery.seen.decision]
