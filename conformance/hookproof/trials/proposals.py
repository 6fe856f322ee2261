"""Keep the calls that findings list as cases, each expecting the right answer."""

from pathlib import Path

from hookproof.cases.case import Call, Step
from hookproof.check.finding import Finding
from hookproof.project.saving import save_cases, without_secrets
from hookproof.trials.trial import Trial

_HEADING = """\
# Calls that a guard got wrong. Each case expects the right answer, and so fails until the guard is mended.
# Delete those that you do not care about.
"""


def save_proposed(file: Path, trials: list[Trial], findings: list[Finding]) -> list[str]:
    """Those of these findings that no case has yet. Gives their ids."""
    listed = [call for finding in findings for call in finding.calls]
    known = {_situation(step) for trial in trials[:1] for step in trial.target.case_steps}
    new: dict[str, Step] = {}
    for step in (step for trial in trials for step in trial.proposed):
        is_listed = Call(tool=str(step.tool), input=step.input) in listed
        # With its secret masked it would be another call.
        if is_listed and _situation(step) not in known and without_secrets(step) == step:
            new[_situation(step)] = step
    return save_cases(file, [(step, None) for step in new.values()], _HEADING) if new else []


def _situation(step: Step) -> str:
    return repr((step.event, step.tool, step.input, step.cwd, step.git, sorted(step.files)))
