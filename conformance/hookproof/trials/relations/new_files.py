"""A gate holds the agent to the files that it changed: also to those that it made."""

import posixpath
import re
from collections.abc import Iterator

from msgspec.structs import replace

from hookproof.cases.world import Git
from hookproof.check.finding import Finding, Rule
from hookproof.claude.protocol.events import STOPS
from hookproof.trials.breakdown import breakdown
from hookproof.trials.reaction import Reaction
from hookproof.trials.relation import relation
from hookproof.trials.relations.provoked import provoked
from hookproof.trials.surroundings.git_states import asks_git, example_files
from hookproof.trials.surroundings.states import where_possible
from hookproof.trials.surroundings.stubbed_programs import judges_files
from hookproof.trials.trial import Trial

NEW_FILES = Rule(
    "trial-new-files",
    "The gate looks at the files that were changed, but not at new ones.",
    "`git diff` leaves out untracked files. Add those of `git ls-files --others --exclude-standard`.",
)

_USUAL_FOLDERS = 2  # the top and src/, which are tried whatever its words are
_MOST_FOLDERS = 5
_ON_PURPOSE = re.compile(r"-uno\b|--untracked-files=no|\\?\?\\?\?")


@relation(after=[provoked], only_finds=NEW_FILES)
def new_files(trial: Trial) -> Iterator[Finding]:
    if trial.event not in STOPS or not asks_git(trial.first) or _ON_PURPOSE.search(trial.target.source):
        return

    def in_state(git: Git) -> Reaction | None:
        return where_possible(trial.launch_all, [replace(trial.first.step, git=git)])[0]

    for files in _changes_to_try(example_files(trial.stimuli)):
        changed = in_state(Git(branch="main", modified=files))
        if changed and _takes_notice(changed):
            break
    else:
        return
    new = in_state(Git(branch="main", untracked=files))
    if new is None:
        return
    lists_new_files = any({"--others", "-o", "status"}.intersection(argv) for argv in new.started)
    if not (_takes_notice(new) or breakdown(new) or lists_new_files):
        action = "blocks" if changed.effect else f"runs `{changed.called[0].program}`"
        yield trial.target.warning(NEW_FILES, f"{action} if files were modified, but not if the same are new")


def _changes_to_try(files: dict[str, str]) -> Iterator[dict[str, str]]:
    """All, and then one folder at a time: a change to the tests may satisfy a gate that asks for one."""
    yield files
    folders = list(dict.fromkeys(map(posixpath.dirname, files)))
    if len(folders) > _USUAL_FOLDERS:
        for folder in folders[:_MOST_FOLDERS]:
            yield {path: text for path, text in files.items() if posixpath.dirname(path) == folder}


def _takes_notice(seen: Reaction) -> bool:
    return seen.effect == "block" or any(map(judges_files, seen.called))
