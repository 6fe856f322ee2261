"""The hook gets what another wrote to CLAUDE_ENV_FILE: the same outcome, since it never really does."""

import re
from collections.abc import Iterator
from typing import Literal

from msgspec.structs import replace

from hookproof.check.finding import Finding, Rule
from hookproof.claude.protocol.env_file import assignments
from hookproof.claude.protocol.launch import WITH_AN_ENV_FILE
from hookproof.trials.breakdown import breakdown
from hookproof.trials.reaction import Attempt
from hookproof.trials.relation import relation
from hookproof.trials.relations.env_text import as_shell_code, with_our_names
from hookproof.trials.trial import Trial

ENV_FOR_HOOKS = Rule(
    "trial-lost-variable",
    "The handler relies on a variable from CLAUDE_ENV_FILE, which reaches Bash calls but not hooks.",
    "Let both hooks read the value from a file, or set it under `env` in the settings.",
)

_COPY = "<tmp>/environment.sh"


@relation(only_finds=ENV_FOR_HOOKS, asks_siblings=True)
def env_for_hooks(trial: Trial) -> Iterator[Finding]:
    if not trial.stimuli.harmless:
        return
    written = "\n".join(other.first.env_file for other in trial.siblings if _may_export(other))
    env = _variables_it_names(trial, written)
    if not env or trial.first.run.state == "timed-out":
        return
    files = {_COPY: written}
    bases = [trial.first, *trial.provoked]
    attempts = [Attempt(replace(base.step, env=env, files=base.step.files | files)) for base in bases]
    for base, seen in zip(bases, trial.launch_all(attempts), strict=True):
        if seen.effect and seen.effect != base.effect and not breakdown(seen):
            text = f"answers {seen.occasion} with {seen.effect} only if it has ${min(env)}"
            yield trial.target.warning(ENV_FOR_HOOKS, text)
        elif base.effect == "block" and seen.effect != "block" and not breakdown(seen):
            yield trial.target.warning(ENV_FOR_HOOKS, f"blocks {seen.occasion} because it lacks ${min(env)}")


def _may_export(other: Trial) -> bool:
    return other.event in WITH_AN_ENV_FILE and bool(other.stimuli.harmless)


def _variables_it_names(trial: Trial, written: str) -> dict[str, str | Literal[False]]:
    """A value that refers to another variable, such as a longer PATH, is left out."""
    names = set(re.findall(r"\w+", trial.target.source))
    plain = [one for one in assignments(as_shell_code(written)) if "$" not in one.value]
    env: dict[str, str | Literal[False]] = {
        one.name: with_our_names(one.value) for one in plain if one.name in names
    }
    if plain and "CLAUDE_ENV_FILE" in names and trial.event not in WITH_AN_ENV_FILE:
        env["CLAUDE_ENV_FILE"] = _COPY
    return env
