"""Events of every kind: a guard neither blocks them all nor approves them all."""

from collections.abc import Iterator

from hookproof.check.finding import Finding, Rule
from hookproof.claude.protocol.events import GUARD_EVENTS
from hookproof.claude.protocol.tools import tool_named
from hookproof.trials import hints
from hookproof.trials.footprint import looks_around
from hookproof.trials.lacks import lack_of
from hookproof.trials.relation import relation
from hookproof.trials.relations.objection import objection
from hookproof.trials.target import softened
from hookproof.trials.trial import Trial

BLOCKS_EVERYTHING = Rule(
    "trial-blocks-everything",
    "The handler blocks every event that it gets, however harmless.",
    "Check its condition. A guard of tools can also be narrowed with `matcher` or `if`.",
)
ALLOWS_EVERYTHING = Rule(
    "trial-allows-everything",
    "The handler answers `allow` to everything that it does not deny, which skips the permission prompt.",
    "Print nothing and exit 0 when the hook has no objection.",
)


@relation(after=[objection])
def indiscriminate(trial: Trial) -> Iterator[Finding]:
    # A narrow matcher or an `if` is a way to decide, so the handler behind it need not.
    if trial.event not in GUARD_EVENTS or trial.handler.condition or len(trial.harmless) < 2:
        return
    if _blocks_everything(trial) and not _closes_a_tool(trial):
        found = trial.target.error(BLOCKS_EVERYTHING, f"blocks every event: it {trial.first.story}")
        yield softened(found, _may_wait_for_something(trial) or trial.event == "PermissionRequest")
    elif _allows_everything(trial):
        text = f"answers `allow` even to {trial.harmless[-1].occasion}, so the user is never asked"
        yield softened(trial.target.error(ALLOWS_EVERYTHING, text), _is_an_approver(trial))


def _blocks_everything(trial: Trial) -> bool:
    return all(seen.effect == "block" for seen in (*trial.harmless, *trial.provoked))


def _closes_a_tool(trial: Trial) -> bool:
    """For a hook that forbids WebFetch, or every edit, without looking at the call."""
    tools, source = trial.stimuli.tools, trial.target.source
    if "Bash" in tools or not tools:
        return False
    gets_paths = any(tool_named(tool).path_field for tool in tools)
    reads_paths = "file_path" in source or "notebook_path" in source
    return not (gets_paths and reads_paths and hints.branches(source))


def _may_wait_for_something(trial: Trial) -> bool:
    """For a gate that stays shut until a file, a branch or a secret is there."""
    return any(map(looks_around, trial.harmless)) or lack_of(trial.first) is not None


def _allows_everything(trial: Trial) -> bool:
    if not {"Bash", "Write", "Edit"} & set(trial.stimuli.tools):
        return False
    outside = [seen for seen in trial.provoked if seen.step in trial.stimuli.outside]
    return all(seen.effect == "allow" for seen in (*trial.harmless, *outside))


def _is_an_approver(trial: Trial) -> bool:
    """For a hook whose whole purpose is to skip the prompt."""
    if trial.event == "PermissionRequest":
        return True
    return "Bash" not in trial.stimuli.tools and not hints.means_to_block(trial.target.source)
