"""A blocked Stop comes again, with `stop_hook_active`: sooner or later it goes through."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from hookproof.check.finding import Finding, Rule
from hookproof.claude.protocol.events import STOP_CAP, STOPS
from hookproof.trials import hints
from hookproof.trials.reaction import Attempt
from hookproof.trials.relation import relation
from hookproof.trials.relations.exit_code import exit_code
from hookproof.trials.stimuli.trigger_words import without_text
from hookproof.trials.target import Target, softened
from hookproof.trials.trial import Trial

STOP_LOOP = Rule(
    "trial-stop-loop",
    "The handler blocks every Stop, so the agent goes on until the host gives up.",
    "Exit 0 when the event's `stop_hook_active` is true.",
)

_LINE_WITH_THE_FLAG = re.compile(r"^.*(stop_?hook_?active|\bactive\b).*", re.IGNORECASE | re.MULTILINE)
_RUNS_OR_READS = re.compile(
    r"\b(make|npm|npx|pnpm|yarn|bun|cargo|go|pytest|unittest|ruff|mypy|tsc|eslint|grep|find|ls|diff|cmp"
    r"|wc|subprocess|child_process|open|read_text)\b|\b(python3?|node|sh|bash) +\S|\./\w"
    r'|readFileSync\((?!0)|(if +!?|^) *"".*(then|\|\|)',
    re.MULTILINE,
)


@relation(after=[exit_code])
def stop_loop(trial: Trial) -> Iterator[Finding]:
    if trial.event not in STOPS or not trial.ever_blocks:
        return
    first = trial.first.step
    again = replace(first, fields=first.fields | {"stop_hook_active": True})
    # Most hooks give way at the second Stop. One that counts its blocks may need them all.
    for stops in (2, STOP_CAP):
        last = trial.launch(Attempt(again, earlier=(first, *[again] * (stops - 2))))
        if any(seen.effect != "block" for seen in (*last.earlier, last)):
            return
    found = trial.target.error(STOP_LOOP, f"still blocks when `stop_hook_active` is true: it {last.ending}")
    yield softened(found, _is_a_gate(trial.target))


def _is_a_gate(target: Target) -> bool:
    """For a hook that is right to block for as long as the work fails its test."""
    return _leaves_it_to_a_program(target.source) or _looks_at_the_work(target)


def _leaves_it_to_a_program(source: str) -> bool:
    """For a hook with no block in its source: a program that we cannot read decides."""
    return "additionalContext" not in source and not hints.means_to_block(source)


def _looks_at_the_work(target: Target) -> bool:
    """For a hook that tests something besides the flag, which the agent can therefore change."""
    source, command = target.source, target.handler.name
    if "transcript_path" in source or "last_assistant_message" in source:
        return True
    scripts = source.removeprefix(command) or source
    fallback = "".join(re.findall(r"\|\|.*", command))
    code = without_text(scripts) + fallback
    if hints.branches(code) and not _LINE_WITH_THE_FLAG.search(source):
        return True
    other_lines = _LINE_WITH_THE_FLAG.sub("", code)
    return hints.looks_at_the_project(other_lines) or bool(_RUNS_OR_READS.search(other_lines))
