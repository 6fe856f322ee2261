"""Whether a handler failed, by one measure for a past run and a present one."""

import os
import re

from hookproof.claude.protocol.outcome import Verdict
from hookproof.claude.transcripts.past import PastRun
from hookproof.engine import refusals
from hookproof.engine.observation import HandlerRun
from hookproof.trials import complaints
from hookproof.util.text import clip

TIMED_OUT = "it timed out"
_LONGEST_CAUSE = 200
_VARIABLE = re.compile(r"\b[A-Z][A-Z0-9]*_[A-Z0-9_]+\b")


def past_failure(run: PastRun) -> str | None:
    if run.ending == "timed-out":
        return TIMED_OUT
    if run.ending == "failed" or _fails_unseen(run.exit_code, run.said, has_decided=run.decision != "none"):
        return _cause(run.exit_code, run.said)
    return None


def present_failure(run: HandlerRun, verdict: Verdict) -> str | None:
    if run.state == "timed-out":
        return TIMED_OUT
    if run.trouble:
        return run.trouble
    if run.state == "crashed":
        notes = "\n".join(note.text for note in verdict.notes) if run.exit_code == 0 else ""
        return _cause(run.exit_code, notes or run.stderr)
    if _fails_unseen(run.exit_code, run.stderr, has_decided=verdict.decision != "none"):
        return _cause(run.exit_code, run.stderr)
    return None


def _fails_unseen(exit_code: int | None, stderr: str, *, has_decided: bool) -> bool:
    """Claude Code takes an interpreter's exit 2 for a block, and exit 0 after `jq: not found` for success."""
    if not stderr:
        return False
    if exit_code == 2:
        return complaints.ends_by_giving_up(stderr)
    return not has_decided and bool(complaints.missing_programs(stderr) or complaints.shows_a_bug(stderr))


def _cause(exit_code: int | None, said: str) -> str:
    line = clip(complaints.line_with_the_cause(said.strip()), _LONGEST_CAUSE) if said.strip() else ""
    ending = "it failed" if exit_code is None else f"exit {exit_code}"
    return f"{ending}: {line}" if line else ending


def hindrance(run: HandlerRun, has_failed: bool, given: set[str]) -> str | None:
    """What the replay kept from the hook, though a real session would not. It was `given` these variables."""
    if run.refusals:
        return refusals.describe(run.refusals)
    if not has_failed:
        return None
    for name in _VARIABLE.findall(run.stderr):
        if name in os.environ and name not in given and not name.startswith("CLAUDE"):
            return f"it may need ${name}, and a hook under test gets none of your variables"
    if complaints.misses_the_real_home(run.stderr):
        return "it needs a file of your home folder, and a hook under test gets an empty one"
    return None
