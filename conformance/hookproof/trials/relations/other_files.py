"""Another file lies beside the one that was edited: it stays as it is."""

import posixpath
from collections.abc import Iterator

from msgspec.structs import replace

from hookproof.check.finding import Finding, Rule
from hookproof.claude.main_text import main_text
from hookproof.engine.observation import StubCall
from hookproof.trials.reaction import Reaction
from hookproof.trials.relation import relation
from hookproof.trials.relations.provoked import provoked
from hookproof.trials.surroundings.states import where_possible
from hookproof.trials.surroundings.stubbed_programs import rewrites_files, stubbed
from hookproof.trials.trial import Trial

OTHER_FILES = Rule(
    "trial-other-files",
    "After an edit the handler also rewrites files that nobody touched.",
    "Give the formatter only the event's `tool_input.file_path`.",
)

_UNTIDY = '{"b":1,   "a":[2]}  \t\n\n\n'
_MOST_BYSTANDERS = 12
_THE_WHOLE_TREE = (".", "./", "./...", "<root>", "<root>/", "-recursive")


@relation(after=[provoked], only_finds=OTHER_FILES)
def other_files(trial: Trial) -> Iterator[Finding]:
    if trial.event != "PostToolUse":
        return
    edits = [seen for seen in (*trial.harmless, *trial.provoked) if seen.step.tool in ("Write", "Edit")]
    for seen in edits:
        if call := next((call for call in seen.called if _sweeps(seen, call)), None):
            yield trial.target.warning(OTHER_FILES, f"runs `{call}`, on a whole tree, after {seen.occasion}")
            return
    by_bystanders = {tuple(_bystanders(trial, seen)): seen for seen in reversed(edits)}
    for paths, seen in sorted(by_bystanders.items(), key=lambda item: -len(item[0]))[:2]:
        step = replace(seen.step, files=seen.step.files | dict.fromkeys(paths, _UNTIDY))
        among_them = where_possible(trial.launch_all, [step])[0] if paths else None
        changes = among_them.changes if among_them else {}
        for name in (path.removeprefix("<root>/") for path in paths):
            if name in changes and changes[name]["how"] != "deleted" and changes[name]["text"] != _UNTIDY:
                text = f"rewrites {name}, which was only put beside other files, after {seen.occasion}"
                yield trial.target.warning(OTHER_FILES, text)
                return


def _sweeps(seen: Reaction, call: StubCall) -> bool:
    has_a_file = any("notes.txt" in word or "example" in word for word in call.args)
    is_wide = any(word in _THE_WHOLE_TREE or "**/" in word or _is_a_folder(seen, word) for word in call.args)
    return rewrites_files(call) and is_wide and not has_a_file and not call.stdin


def _is_a_folder(seen: Reaction, word: str) -> bool:
    """One of the project's, or the one that the edit has made. `format` may be a subcommand as well."""
    path = posixpath.normpath(posixpath.join("<root>", word.removeprefix("<root>/")))
    real = seen.target.real_path(path)
    is_there = main_text(seen.step).startswith(f"{path}/") or (real is not None and real.is_dir())
    return is_there and word not in stubbed().tasks


def _bystanders(trial: Trial, seen: Reaction) -> list[str]:
    """One like each file of the project that the hook opened."""
    own = {trial.target.place_of(script) for script in trial.target.scripts}
    paths = []
    for path in seen.paths("wrote", "read"):
        suffix = posixpath.splitext(path)[1]
        if path.startswith("<root>/") and suffix and path not in own and "/." not in path:
            paths.append(f"{posixpath.dirname(path)}/untouched{suffix}")
    free = [
        path for path in dict.fromkeys(paths) if "/node_modules/" not in path and trial.stimuli.is_free(path)
    ]
    return free[:_MOST_BYSTANDERS]
