"""The hook writes variables to CLAUDE_ENV_FILE: later Bash calls get them whole."""

import re
from collections.abc import Iterator

from hookproof.check.finding import Finding, Rule
from hookproof.claude.protocol.env_file import assignments, unparsed_line
from hookproof.trials.heard_answers import real_answers
from hookproof.trials.reaction import Attempt, Reaction
from hookproof.trials.relation import relation
from hookproof.trials.relations.harmless import harmless
from hookproof.trials.trial import Trial
from hookproof.util.text import clip

ENV_TEXT = Rule(
    "trial-env-file",
    "What the handler writes to CLAUDE_ENV_FILE is run as shell code, and does not set the variable.",
    "Write `export NAME=VALUE`, and quote the value with `printf %q` or `shlex.quote`.",
)

_OF_THE_USER = re.compile("<(root|plugin)>")
_ALREADY_EXPORTED = ("PATH", "HOME", "LANG", "TERM", "TMPDIR", "SHELL", "USER")


@relation(after=[harmless], is_last=True)
def env_text(trial: Trial) -> Iterator[Finding]:
    writers = {seen.env_file: seen for seen in real_answers(trial) if seen.env_file.strip()}
    for written, seen in writers.items():
        text = as_shell_code(written)
        if fault := _fault(text):
            yield trial.target.error(ENV_TEXT, fault)
        elif fault := _fault_with_a_space(trial, seen):
            yield trial.target.error(ENV_TEXT, f"{fault}. This happens when the path has a space")
        for one in assignments(text):
            is_a_helper = f"${one.name}" in text or f"${{{one.name}" in text
            if not (one.is_exported or is_a_helper or one.name in _ALREADY_EXPORTED):
                cause = "without `export`, so no program that the agent starts gets it"
                yield trial.target.warning(ENV_TEXT, f"{_writes(one.line)} {cause}")


def as_shell_code(written: str) -> str:
    """The shell would take the brackets round our names of folders for redirections."""
    return re.sub("<([a-z]+)>", r"‹\1›", written)


def with_our_names(code: str) -> str:
    return re.sub("‹([a-z]+)›", r"<\1>", code)


def _fault_with_a_space(trial: Trial, seen: Reaction) -> str | None:
    if not _OF_THE_USER.search(seen.env_file):
        return None
    written = trial.launch(Attempt(seen.step, spaces=True)).env_file
    # Where our name stands for the path, the hook wrote it as it is. An escaped one keeps its own text.
    return _fault(as_shell_code(_OF_THE_USER.sub(r"/my \1", written)))


def _fault(text: str) -> str | None:
    if line := unparsed_line(text):
        return f"{_writes(line)}, which does not parse, so every Bash call fails"
    for one in assignments(text):
        if one.is_cut_short:
            return f"{_writes(one.line)}, so ${one.name} is only `{clip(with_our_names(one.value), 60)}`"
        if one.value.endswith("export") and re.search(r"export \w+=.*export \w+=", one.line):
            return f"{_writes(one.line)}, with no line break before the second `export`"
    return None


def _writes(line: str) -> str:
    return f"writes `{clip(with_our_names(line.strip()), 100)}` to CLAUDE_ENV_FILE"
