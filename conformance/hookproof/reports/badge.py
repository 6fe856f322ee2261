"""A badge. It is green only if nothing was left out, and its tooltip has the grounds."""

from collections.abc import Iterator

from hookproof.engine.results import Summary
from hookproof.reports.grid import tally
from hookproof.reports.templating import render
from hookproof.reports.verdict import OmissionKind, RunVerdict

_OMISSIONS: dict[OmissionKind, str] = {
    "filtered": "partial",
    "skipped": "skips",
    "known to fail": "known failures",
    "warned": "warnings",
    "ignored": "rules ignored",
}


def badge(verdicts: list[RunVerdict]) -> str:
    tones = {verdict.tone for verdict in verdicts}
    worst = next(tone for tone in ("fail", "warn", "pass") if tone in tones)
    summary = Summary.of(result for verdict in verdicts for result in verdict.run.results)
    if summary.failed:
        text = f"{summary.failed} failed"
    elif worst == "fail":
        text = "rejected"
    else:
        text = ", ".join([f"{tally(summary)} passed", *dict.fromkeys(_caveats(verdicts))])

    grounds = [line for verdict in verdicts for line in verdict.sentences()]
    return render("badge.svg", tone=worst, text=text, grounds=grounds)


def _caveats(verdicts: list[RunVerdict]) -> Iterator[str]:
    for verdict in verdicts:
        if verdict.has_own_suite:
            yield "own suite"
        for omission in verdict.omissions:
            yield _OMISSIONS[omission.kind]
