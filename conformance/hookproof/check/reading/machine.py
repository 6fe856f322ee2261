"""The files and programs that a handler uses, looked up on this machine."""

import os
import shutil
from pathlib import Path

from hookproof.check.reading import values
from hookproof.check.reading.flow import HOST_STDIN, Flow
from hookproof.check.reading.values import Value
from hookproof.util.errors import HookproofError
from hookproof.util.files import MIB, read_bytes

ANY_PROJECT = "/<any project>"  # where a plugin's or a user's hook runs
# A server or a CI runner lacks these, and the machine that the hook is meant for has them.
DESKTOP_PROGRAMS = (
    *("osascript", "afplay", "say", "open", "terminal-notifier", "pbcopy", "powershell", "powershell.exe"),
    *("notify-send", "dunstify", "zenity", "kdialog", "xdg-open", "xclip", "wl-copy", "wsl-notify-send.exe"),
    *("aplay", "paplay", "pw-play", "play", "ffplay", "mpg123", "mpv", "canberra-gtk-play", "espeak"),
    *("spd-say", "ntfy", "tmux"),
)
_DESCRIPTORS = {"/dev/stdin": 0, "/dev/stdout": 1, "/dev/stderr": 2}
_DESCRIPTORS |= {f"{folder}/{n}": n for folder in ("/dev/fd", "/proc/self/fd") for n in range(3)}


def descriptor(flow: Flow, path: Value, exit_code: int | None = None) -> int | None:
    """The standard stream that a path names. The host's own are sockets, which cannot be opened."""
    if path == "/dev/tty":
        flow.fault("no-terminal", "A hook has no terminal, so /dev/tty cannot be opened", certain=False)
    if not isinstance(path, str) or (number := _DESCRIPTORS.get(path)) is None:
        return None
    streams = flow.streams
    if (streams.stdin == HOST_STDIN, isinstance(streams.stdout, str), isinstance(streams.stderr, str))[
        number
    ]:
        cause = f"The host's streams are sockets, so opening {path} fails on Linux"
        flow.fault("dev-stream", cause, certain=not values.has(flow.guard, "failure"), exit_code=exit_code)
    return number


def resolve(flow: Flow, path: Value) -> Value:
    """Absolute, if the hook has changed to a known folder."""
    here = flow.load("PWD")
    if not isinstance(path, str) or "\0" in path:
        return values.made_from(path)
    if os.path.isabs(path):
        return os.path.normpath(path)
    if isinstance(here, str):
        return os.path.normpath(os.path.join(here, path))
    return values.UNKNOWN


def show(flow: Flow, path: Path) -> str:
    return str(path.relative_to(flow.scene.root) if path.is_relative_to(flow.scene.root) else path)


def find_script(flow: Flow, word: Value, exit_code: int) -> Path | None:
    """The script that a word names. `exit_code` is that of its launcher when there is no such file."""
    word = values.usual(word)
    if not isinstance(path := resolve(flow, word), str) or not isinstance(word, str):
        flow.facts.partial = flow.facts.acts = True
        return None
    script, certain = flow.scene.root / path, flow.expected or flow.place == flow.origin
    certain &= script.name not in DESKTOP_PROGRAMS and not word.startswith("/Applications/")
    if os.path.exists(script) and not os.path.isdir(script):
        root = flow.scene.root
        if flow.scene.in_plugin and word.startswith(f"{root}/") and not script.is_relative_to(root):
            cause = f"{script.name} is outside the plugin's folder, so it is not installed with it"
            flow.fault("missing-script", cause, certain=certain, exit_code=exit_code)
        if not os.path.isabs(path):
            _relative(flow, word, certain=flow.scene.in_plugin or flow.scene.wanders, exit_code=exit_code)
        return script
    flow.facts.partial = flow.facts.acts = True
    belongs_to_user = flow.scene.in_plugin and not os.path.isabs(path) and path[0] not in "$~%\"'"
    if path.startswith(ANY_PROJECT):
        inner = path.removeprefix(ANY_PROJECT).lstrip("/")
        if flow.scene.in_plugin and os.path.isfile(flow.scene.root / inner) and path not in flow.probed:
            cause = f"{inner} is in the plugin, but is looked for in the user's project"
            flow.fault("missing-script", cause, exit_code=exit_code, advice="Use ${CLAUDE_PLUGIN_ROOT}.")
        return None
    if path not in flow.probed and not belongs_to_user and not os.path.isdir(script):
        rule, cause, advice = _explain_missing(flow, word, script)
        swap = _unquoting(word) if rule == "unexpanded-path" else None
        certain &= not _awaits_an_installer(flow, word)
        flow.fault(rule, cause, certain=certain, exit_code=exit_code, advice=advice, swap=swap)
    return None


def _awaits_an_installer(flow: Flow, word: str) -> bool:
    """A project or a plugin cannot hold what it expects in the user's home."""
    is_the_users = flow.load("CLAUDE_PROJECT_DIR") == ANY_PROJECT and not flow.scene.in_plugin
    is_at_home = word.startswith(f"{Path.home()}/") and not word.startswith(f"{flow.scene.root}/")
    return is_at_home and not is_the_users


def _unquoting(word: str) -> tuple[str, str]:
    if word.startswith("$CLAUDE_PROJECT_DIR/"):  # in `args`
        return word, word.replace("$CLAUDE_PROJECT_DIR", "${CLAUDE_PROJECT_DIR}", 1)
    return (f"'{word}'", f'"{word}"') if "$" in word else (f'"{word}"', f'"$HOME{word[1:]}"')


def _explain_missing(flow: Flow, word: str, script: Path) -> tuple[str, str, str]:
    if word.startswith("~") or "$" in word or "%CLAUDE" in word:
        return "unexpanded-path", f"Nothing expands `{word}` here, and no file has that very name", ""
    if word.startswith(("/Users/", "/home/")) and not script.is_relative_to(flow.scene.root):
        return "missing-script", f"{word} is a path on somebody else's machine", ""
    from difflib import get_close_matches

    neighbours = os.listdir(script.parent) if os.access(script.parent, os.R_OK | os.X_OK) else []
    alike = get_close_matches(script.name, neighbours[:500], 1, 0.75)
    return "missing-script", f"{show(flow, script)} does not exist", f"Name {alike[0]}." if alike else ""


def _relative(flow: Flow, word: str, *, certain: bool, exit_code: int | None = None) -> None:
    if flow.scene.in_plugin:
        anchor, cause = (
            "CLAUDE_PLUGIN_ROOT",
            f"`{word}` is looked for in the user's project, not in the plugin",
        )
    else:
        anchor, cause = "CLAUDE_PROJECT_DIR", f"`{word}` is relative, and is not found after the agent's `cd`"
    anchored = f"${{{anchor}}}/{os.path.normpath(word)}"
    advice, swap = f'Write "{anchored}".', (word, anchored)
    flow.fault("relative-path", cause, certain=certain, exit_code=exit_code, advice=advice, swap=swap)


def use_data(flow: Flow, word: Value, *, writes: bool = False) -> None:
    """A file that the hook reads or writes."""
    path = resolve(flow, word)
    flow.facts.acts |= writes and path != "/dev/null"
    if not isinstance(path, str) or not isinstance(word, str):
        return
    known = path in flow.probed
    if writes:
        flow.probed.add(path)
    if os.path.isabs(path):
        if not (writes or known) and flow.scene.in_plugin:
            _in_plugin(flow, Path(path))
        return
    if flow.scene.in_plugin:
        own = not writes and not known and "/" in path and not path.startswith(".")
        if own and os.path.isfile(flow.scene.root / path):
            _relative(flow, word, certain=flow.expected)
    elif flow.scene.wanders and os.path.isfile(flow.scene.root / path) and not writes:
        _relative(flow, word, certain=flow.expected and (flow.scene.event == "PreToolUse" or "/" in path))
    elif flow.scene.wanders and path.startswith(".claude/"):
        _relative(flow, word, certain=False)


def _in_plugin(flow: Flow, path: Path) -> None:
    if path.is_relative_to(flow.scene.root) and not os.path.exists(path) and flow.expected:
        flow.fault("missing-script", f"{show(flow, path)} does not exist", certain=False)


def probe(flow: Flow, word: Value) -> Value:
    """Whether a file exists. Only scripts are sure to stay."""
    if not isinstance(path := resolve(flow, word), str):
        return values.UNSURE
    flow.probed.add(path)
    is_script = path.endswith((".sh", ".py", ".js", ".mjs", ".cjs"))
    return values.SUCCEEDS if is_script and os.path.exists(flow.scene.root / path) else values.UNSURE


def is_installed(flow: Flow, program: str) -> bool:
    """A hook that sets its own PATH gets the benefit of the doubt."""
    return "PATH" in flow.state.variables or "\0" in program or bool(shutil.which(program))


def read_script(flow: Flow, script: Path) -> bytes | None:
    try:
        data = read_bytes(script, MIB)
    except HookproofError:
        flow.facts.partial = flow.facts.acts = True
        return None
    if script not in flow.facts.scripts:
        flow.facts.scripts[script] = data.decode(errors="replace")
    return data
