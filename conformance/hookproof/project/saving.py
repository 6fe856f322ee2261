"""Write events down as cases, each expecting what it leads to now."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import msgspec

from hookproof.cases.case import Step, default_event
from hookproof.cases.loader import load_cases
from hookproof.cases.spelling import case_lines
from hookproof.claude.main_text import main_text
from hookproof.engine.observation import Observation
from hookproof.util.errors import HookproofError
from hookproof.util.files import locked, read_bytes, write_atomically
from hookproof.util.masking import MASK, masked, masked_data

_TROUBLED = ("crashed", "not-started", "timed-out")


def save_cases(file: Path, seen: Iterable[tuple[Step, Observation | None]], heading: str = "") -> list[str]:
    """Add them to the end of the file, and give their ids. A step with no observation keeps its `expect`."""
    with locked(file.parent.parent):  # the project, since the folder of cases may not exist yet
        return _append(file, seen, heading)


def _append(file: Path, seen: Iterable[tuple[Step, Observation | None]], heading: str) -> list[str]:
    data = read_bytes(file) if file.exists() else heading.encode()
    taken = {case.id.split("/")[1] for case in load_cases(data, str(file), "")}
    newline = b"\r\n" if b"\r\n" in data else b"\n"
    names = []
    for step, observation in seen:
        names.append(_unique(step, taken))
        if data:
            data += newline if data.endswith(b"\n") else newline + newline
        try:
            data += b"".join(line.encode() + newline for line in _lines(names[-1], step, observation))
        except UnicodeError:
            raise HookproofError(f"{file}: the event has bytes that are not UTF-8") from None
    load_cases(data, str(file), "")  # never leave a file that cannot be read
    write_atomically(file, data)
    return [f"{file.stem}/{name}" for name in names]


def without_secrets(step: Step) -> Step:
    """Another event, if it held one. Send it before saving it, since it may lead to something else."""
    given = {name: getattr(step, name) for name in ("input", "output", "fields", "prompt", "message")}
    world = msgspec.convert(masked_data(msgspec.to_builtins({"stub": step.stub, "git": step.git})), Step)
    return msgspec.structs.replace(step, **masked_data(given), stub=world.stub, git=world.git)


def _unique(step: Step, taken: set[str]) -> str:
    words = re.findall(
        "[a-z0-9]+", f"{step.tool or step.event} {main_text(step)}".replace("<root>", "").lower()
    )
    name = stem = "-".join(words[:5])[:40]
    number = 1
    while name in taken:
        number += 1
        name = f"{stem}-{number}"
    taken.add(name)
    return name


def _lines(name: str, step: Step, seen: Observation | None) -> list[str]:
    keys = msgspec.to_builtins(step)
    expectation = _expectation(step, seen) if seen else keys["expect"][0]
    for key in ("event", "expect", "timeout"):
        keys.pop(key, None)
    if step.event != default_event(step.tool, step.prompt, step.message):
        keys = {"event": step.event, **keys}
    lines = case_lines({"id": name, **keys, "expect": expectation})
    if seen and any(run.state in _TROUBLED for run in seen.handlers):
        lines.insert(1, "# A handler failed on this event, so the case fails until that is mended.")
    return lines


def _expectation(step: Step, seen: Observation) -> str | dict[str, object]:
    checks: dict[str, object] = {}
    if seen.decision == "none" and (heard := _first_words(seen.model_sees)):
        checks["model_sees"] = heard
    if step.stub:
        calls = Counter(call.program for call in seen.called)
        checks["called"] = {program: {"times": calls[program]} for program in step.stub}
    return {"decision": seen.decision, **checks} if checks else seen.decision


def _first_words(text: str) -> str:
    """The start of the text, up to a secret or the end of the line."""
    parts = (part.strip() for line in masked(text).splitlines() for part in line.split(MASK))
    return next(filter(None, parts), "")[:60]
