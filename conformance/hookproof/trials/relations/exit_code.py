"""An ordinary event: the handler exits with 0 or 2, the only codes that are no error to Claude Code."""

import re
from collections.abc import Iterator

from hookproof.check.finding import Finding
from hookproof.claude.protocol.events import GUARD_EVENTS
from hookproof.trials import hints
from hookproof.trials.breakdown import CRASH, breakdown
from hookproof.trials.relation import relation
from hookproof.trials.relations.indiscriminate import indiscriminate
from hookproof.trials.target import softened
from hookproof.trials.trial import Trial

_ERREXIT = re.compile(r"\bset +-\w*e|errexit|^#!.* -\w*e", re.MULTILINE)
_LAST_IS_A_TEST = re.compile(r"(&&|\bgrep\b).*(\n.*){0,3}\n[})]\Z|(&&|\bgrep\b).*\Z")


@relation(after=[indiscriminate])
def exit_code(trial: Trial) -> Iterator[Finding]:
    first, source = trial.first, trial.target.source
    if first.code in (0, 2) or breakdown(first):
        return
    if first.unheard or not _is_cut_short(source):
        yield trial.target.warning(CRASH, f"{first.story}, which Claude Code reports as a hook error")
        return
    loses_something = hints.means_to_block(source) or trial.event in ("SessionStart", *GUARD_EVENTS)
    found = trial.target.error(CRASH, f"{first.story}: `set -e` ends it halfway")
    yield softened(found, not loses_something)


def _is_cut_short(source: str) -> bool:
    """For a script under `set -e` that has neither an `exit 1` nor a test as its last command."""
    ends_on_a_test = _LAST_IS_A_TEST.search(source.rstrip()[-300:])
    return bool(_ERREXIT.search(source)) and not (ends_on_a_test or hints.exits_1_on_purpose(source))
