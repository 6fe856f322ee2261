"""The files that a handler uses, looked up on this machine."""

import os
from pathlib import Path

from hookproof.check.analysis.flow import Flow
from hookproof.check.facts import values
from hookproof.check.facts.given import ANY_PROJECT
from hookproof.check.facts.values import Value
from hookproof.check.rules.locations import MISSING_SCRIPT, RELATIVE_PATH, UNEXPANDED_PATH
from hookproof.check.rules.startup import DEV_STREAM, NO_TERMINAL
from hookproof.check.vocabulary import DESKTOP_PROGRAMS
from hookproof.util.errors import HookproofError
from hookproof.util.files import MIB, read_bytes
from hookproof.util.lazy_pattern import lazy_pattern

_DESCRIPTORS = {
    "/dev/stdin": 0,
    "/dev/stdout": 1,
    "/dev/stderr": 2,
    **{f"{folder}/{number}": number for folder in ("/dev/fd", "/proc/self/fd") for number in range(3)},
}
_STANDS_FOR_SEVERAL = lazy_pattern(r"[*?]|\{.*,.*\}")
_INSTALLED_IN_A_CHECKOUT = lazy_pattern(r"(^|/)(node_modules|\.?venv|vendor)/")
_INSTALLED_ON_A_MACHINE = lazy_pattern(r"/(usr|opt|snap|nix|Applications|Library|home/linuxbrew)/")


def descriptor(flow: Flow, path: Value) -> int | None:
    """The standard stream that a path names. Claude Code's own are sockets, which cannot be opened."""
    if path == "/dev/tty":
        flow.report(NO_TERMINAL, "A hook has no terminal, so /dev/tty cannot be opened", certain=False)
    if not isinstance(path, str) or path not in _DESCRIPTORS:
        return None
    if flow.streams.is_the_hosts(_DESCRIPTORS[path]):
        cause = f"Claude Code's streams are sockets, so opening {path} fails on Linux"
        flow.report(DEV_STREAM, cause, certain=not flow.after_a_failure)
    return _DESCRIPTORS[path]


def resolve(flow: Flow, path: Value) -> Value:
    """Absolute, if the hook has changed to a known folder."""
    if not isinstance(path, str) or "\0" in path:
        return values.made_from(path)
    if os.path.isabs(path):
        return os.path.normpath(path)
    here = flow.load("PWD")
    return os.path.normpath(os.path.join(here, path)) if isinstance(here, str) else values.UNKNOWN


def change_folder(flow: Flow, path: Value) -> None:
    flow.store("PWD", resolve(flow, path))


def shown(flow: Flow, path: Path) -> str:
    root = flow.given.root
    return str(path.relative_to(root) if path.is_relative_to(root) else path)


def probe(flow: Flow, word: Value) -> Value:
    """Whether a file exists. Only scripts are sure to stay."""
    path = resolve(flow, values.usual(word))
    if not isinstance(path, str):
        return values.UNSURE
    flow.probed.add(path)
    is_a_script = path.endswith((".sh", ".py", ".js", ".mjs", ".cjs"))
    return values.SUCCEEDS if is_a_script and os.path.exists(flow.given.root / path) else values.UNSURE


# Scripts


def find_script(flow: Flow, word: Value, exit_code: int) -> Path | None:
    """The script that a word names. `exit_code` is that of its launcher when there is no such file."""
    word = values.usual(word)
    path = resolve(flow, word)
    if not isinstance(path, str) or not isinstance(word, str):
        _lose_track(flow)
        return None
    given, script = flow.given, flow.given.root / path
    if not os.path.exists(script) or os.path.isdir(script):
        _lose_track(flow)
        _report_missing(flow, word, path, exit_code)
        return None
    if given.in_plugin and word.startswith(f"{given.root}/") and not script.is_relative_to(given.root):
        cause = f"{script.name} is outside the plugin's folder, so it is not installed with it"
        flow.report(MISSING_SCRIPT, cause, certain=_is_needed(flow), exit_code=exit_code)
    if not os.path.isabs(path):
        _report_relative(flow, word, certain=given.in_plugin or given.may_follow_a_cd, exit_code=exit_code)
    return script


def read_script(flow: Flow, script: Path) -> bytes | None:
    try:
        data = read_bytes(script, MIB)
    except HookproofError:
        _lose_track(flow)
        return None
    if script not in flow.facts.scripts:
        flow.facts.scripts[script] = data.decode(errors="replace")
    return data


def _lose_track(flow: Flow) -> None:
    """A script that we cannot read may do anything."""
    flow.facts.partial = True
    flow.facts.acts = True


def _is_needed(flow: Flow) -> bool:
    """A hook gets by without a script on a side path."""
    return flow.expected or flow.in_the_command


def _may_be_installed_elsewhere(flow: Flow, word: str) -> bool:
    """`/opt/homebrew/bin/node`, `.venv/bin/ruff` and `~/.claude/guard.sh` are not the project's to hold."""
    if _INSTALLED_IN_A_CHECKOUT.search(word) or os.path.basename(word) in DESKTOP_PROGRAMS:
        return True
    if word.startswith(f"{flow.given.root}/"):
        return False
    if word.startswith(f"{Path.home()}/"):
        return flow.given.handler.layer != "user"
    return bool(_INSTALLED_ON_A_MACHINE.match(word))


def _report_missing(flow: Flow, word: str, path: str, exit_code: int) -> None:
    given, script = flow.given, flow.given.root / path
    if path in flow.probed or _STANDS_FOR_SEVERAL.search(word):
        return
    if path.startswith(ANY_PROJECT):
        inner = path.removeprefix(ANY_PROJECT).lstrip("/")
        if given.in_plugin and os.path.isfile(given.root / inner):
            cause = f"{inner} is in the plugin, but is looked for in the user's project"
            flow.report(MISSING_SCRIPT, cause, exit_code=exit_code, advice="Use ${CLAUDE_PLUGIN_ROOT}.")
        return
    is_in_the_users_project = given.in_plugin and path[0] not in "/$~%\"'"
    if is_in_the_users_project or os.path.isdir(script):
        return
    certain = _is_needed(flow) and not _may_be_installed_elsewhere(flow, word)
    if word.startswith("~") or "$" in word or "%CLAUDE" in word:
        cause = f"Nothing expands `{word}` here, and no file has that very name"
        flow.report(UNEXPANDED_PATH, cause, certain=certain, exit_code=exit_code, swap=_expanding(word))
    elif word.startswith(("/Users/", "/home/")) and not script.is_relative_to(given.root):
        cause = f"{word} is a path on somebody else's machine"
        flow.report(MISSING_SCRIPT, cause, certain=certain, exit_code=exit_code)
    else:
        cause = f"{shown(flow, script)} does not exist"
        flow.report(
            MISSING_SCRIPT, cause, certain=certain, exit_code=exit_code, advice=_name_a_neighbour(script)
        )


def _expanding(word: str) -> tuple[str, str]:
    """How the word must have been written, and how it would be expanded."""
    if word.startswith("$CLAUDE_PROJECT_DIR/"):  # in `args`
        return word, word.replace("$CLAUDE_PROJECT_DIR", "${CLAUDE_PROJECT_DIR}", 1)
    if "$" in word:
        return f"'{word}'", f'"{word}"'
    return f'"{word}"', f'"$HOME{word[1:]}"'


def _name_a_neighbour(script: Path) -> str:
    from difflib import get_close_matches

    if not os.access(script.parent, os.R_OK | os.X_OK):
        return ""
    alike = get_close_matches(script.name, os.listdir(script.parent)[:500], 1, 0.75)
    return f"Name {alike[0]}." if alike else ""


def _report_relative(flow: Flow, word: str, *, certain: bool, exit_code: int | None = None) -> None:
    if flow.given.in_plugin:
        anchor = "${CLAUDE_PLUGIN_ROOT}"
        cause = f"`{word}` is looked for in the user's project, not in the plugin"
    else:
        anchor = "${CLAUDE_PROJECT_DIR}"
        cause = f"`{word}` is relative, and is not found after the agent's `cd`"
    anchored = f"{anchor}/{os.path.normpath(word)}"
    advice = f'Write "{anchored}".'
    flow.report(
        RELATIVE_PATH, cause, certain=certain, exit_code=exit_code, advice=advice, swap=(word, anchored)
    )


# Other files


def read_data(flow: Flow, word: Value) -> None:
    given, path = flow.given, resolve(flow, word)
    if not isinstance(path, str) or not isinstance(word, str):
        return
    if given.in_plugin:
        if path not in flow.probed:
            _read_in_a_plugin(flow, word, path)
    elif given.may_follow_a_cd and not os.path.isabs(path):
        if os.path.isfile(given.root / path):
            # A formatter's `package.json` may well be that of the current folder. A guard's list is not.
            means_the_roots = given.event.name == "PreToolUse" or "/" in path
            _report_relative(flow, word, certain=flow.expected and means_the_roots)
        elif path.startswith(".claude/"):
            _report_relative(flow, word, certain=False)


def _read_in_a_plugin(flow: Flow, word: str, path: str) -> None:
    root = flow.given.root
    if os.path.isabs(path):
        if Path(path).is_relative_to(root) and not os.path.exists(path) and flow.expected:
            flow.report(MISSING_SCRIPT, f"{shown(flow, Path(path))} does not exist", certain=False)
        return
    # `README.md` and `.claude/state` are the project's, even if the plugin has them too.
    may_be_the_plugins = "/" in path and not path.startswith(".")
    if may_be_the_plugins and os.path.isfile(root / path):
        _report_relative(flow, word, certain=flow.expected)


def write_data(flow: Flow, word: Value) -> None:
    given, path = flow.given, resolve(flow, word)
    if path != "/dev/null":
        flow.facts.acts = True
    if not isinstance(path, str) or not isinstance(word, str):
        return
    flow.probed.add(path)
    if path.startswith(".claude/") and given.may_follow_a_cd and not given.in_plugin:
        _report_relative(flow, word, certain=False)
