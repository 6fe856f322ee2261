"""A script that is no shell's starts a utility: macOS has that too. `check` reads only a shell's calls."""

import re
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from hookproof.check.finding import Finding
from hookproof.check.rules import portability
from hookproof.executor import tree
from hookproof.trials.relation import relation
from hookproof.trials.relations.harmless import harmless
from hookproof.trials.trial import Trial

_LARGEST_SCRIPT = 200_000  # bytes that are read
_STARTS_A_SHELL = re.compile(r"#!.*\b(ba|da|z)?sh\b")


@relation(after=[harmless], only_finds=portability.NOT_ON_MACOS)
def other_platform(trial: Trial) -> Iterator[Finding]:
    target = trial.target
    if target.has_static_finding(portability.NOT_ON_MACOS):
        return
    code = "\n".join(map(_unless_for_a_shell, target.scripts))
    named = {program for program in portability.TOOL_FORMS if _has_as_a_command(code, program)}
    if not named:
        return
    from hookproof.check.analysis.shell.platforms import unportable_launch

    for seen in (*trial.harmless, *trial.provoked):
        for argv in (argv for argv in seen.started if argv[0] in named):
            use = unportable_launch(argv, target.source)
            if use and use.rule is portability.NOT_ON_MACOS:
                text = f"starts `{argv[0]}` on {seen.occasion}. {use.cause.removesuffix('.')}"
                yield replace(target.warning(use.rule, text), advice=use.advice)
                return


def _unless_for_a_shell(script: Path) -> str:
    text = tree.read(str(script), _LARGEST_SCRIPT) or ""
    return "" if script.suffix in (".sh", ".bash") or _STARTS_A_SHELL.match(text) else text


def _has_as_a_command(code: str, program: str) -> bool:
    """Otherwise it was started by some tool that the hook uses, which may well ask for the platform."""
    return program in code and bool(re.search(rf"""["'`|;&(] *{program}["'` ]""", code))
