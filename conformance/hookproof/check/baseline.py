"""The findings that a project has accepted for now, so that CI fails only on new ones."""

from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec import Struct

from hookproof.check.finding import Finding
from hookproof.util.errors import HookproofError
from hookproof.util.files import read_text, refuse_to_replace, write_atomically

BASELINE_FILE = ".hookproof-baseline.json"


class Accepted(Struct, frozen=True, order=True):
    file: str
    rule: str
    severity: str
    fingerprint: str


class BaselineFile(Struct, forbid_unknown_fields=True):
    hookproof_baseline: int  # the format
    findings: list[Accepted]


def accepted_form(finding: Finding, lines: list[str]) -> Accepted:
    """It stays the same when lines come and go around it. `lines` are those of its file."""
    import hashlib

    handler = finding.handler
    if handler and handler.file.endswith(finding.file):
        identity = [handler.event, handler.matcher or "", handler.name]
    else:
        *above, line = [one.strip() for one in lines[: finding.line]] or [""]
        identity = [line, str(above.count(line))]
    digest = hashlib.sha256("\n".join(identity).encode(errors="replace")).hexdigest()
    return Accepted(finding.file, finding.rule.id, finding.severity, digest[:16])


def read_baseline(path: Path) -> frozenset[Accepted]:
    try:
        return frozenset(msgspec.json.decode(read_text(path), type=BaselineFile).findings)
    except (msgspec.DecodeError, RecursionError) as error:
        raise HookproofError(f"{path}: not a baseline: {error}") from None


def write_baseline(path: Path, accepted: Iterable[Accepted]) -> None:
    refuse_to_replace(path, "baseline", lambda start: b'"hookproof_baseline"' in start)
    data = msgspec.json.encode(BaselineFile(1, sorted(set(accepted))))
    write_atomically(path, msgspec.json.format(data, indent=2) + b"\n")
