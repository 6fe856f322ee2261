"""A hook's HOME is new, but it leads to the runtimes and scripts that the user has in the real one."""

import os
import re
import tomllib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import msgspec

from hookproof.cases.case import Case
from hookproof.executor import tree
from hookproof.executor.copies import SCRIPT_SUFFIX
from hookproof.executor.messages import Entry
from hookproof.executor.places import is_within
from hookproof.project.true_tree import shown_at

_IN_HOME = re.compile(r"""(?:~|\$HOME|\$\{HOME\})\\?"?/([\w.@+/-]+)""")
_CONFIG_FOLDER = re.compile(r"\$CLAUDE_CONFIG_DIR|\$\{CLAUDE_CONFIG_DIR(:?-([^{}]|\{HOME\})*)?\}")
_MENTIONED_IN = (".claude/settings*.json", "hooks/hooks.json", ".claude/hooks/*")
_LARGEST_FILE = 200_000  # bytes that are searched
# A copy's files have other inodes and owners than git remembers.
_GIT_SETTINGS = """\
[user]
\tname = hookproof
\temail = hookproof@example.invalid
[core]
\tcheckStat = minimal
\ttrustCtime = false
"""
_IN_EVERY_HOME = {
    "<home>/.gitconfig": Entry(content=[(_GIT_SETTINGS, 1)]),
    "<home>/.cache": Entry(kind="folder"),
}


class _Runtimes(msgspec.Struct):
    installed: list[str]
    caches: list[str]
    moved_by: dict[str, str]
    offline: dict[str, str]


class Home(msgspec.Struct, frozen=True):
    """Real paths, by their names in the hook's HOME."""

    read_only: dict[str, str] = {}
    scripts: dict[str, str] = {}  # folders, of which hooks get a throw-away version
    caches: dict[str, str] = {}  # likewise, if that takes no copy
    copied: dict[str, str] = {}  # single scripts, by their text, where a link would lead nowhere

    def for_a_container(self) -> "Home":
        """It has its own runtimes."""
        scripts = {name: path for name, path in self.read_only.items() if os.path.isfile(path)}
        copied = {
            name: tree.read(path) or "" for name, path in scripts.items() if name not in _runtimes().installed
        }
        return Home(scripts=self.scripts, copied=copied)

    def entries(self, shown: dict[str, str], case: Case, added: dict[str, Entry]) -> dict[str, Entry]:
        """What a new HOME holds. `shown` says where the throw-away version of each real folder is."""
        links = self.read_only | {name: shown_at(path, shown) or path for name, path in self.scripts.items()}
        links |= {name: shown[path] for name, path in self.caches.items() if path in shown}
        given = [name for step in case.steps for name in step.files]
        entries: dict[str, Entry] = {}
        wanted = {f"<home>/{name}": Entry(kind="link", target=target) for name, target in links.items()}
        wanted |= {
            f"<home>/{name}": Entry(content=[(text, 1)], mode=0o755) for name, text in self.copied.items()
        }
        for name, entry in (*added.items(), *wanted.items()):
            has_its_own = any(is_within(file, name) for file in given)
            is_taken = any(is_within(name, one) or is_within(one, name) for one in entries)
            if not (has_its_own or is_taken):
                entries[name] = entry
        return _IN_EVERY_HOME | entries


def home_for(project: Path, other_files: list[Path]) -> Home:
    """`other_files` are searched for the names of scripts, as the project's settings are."""
    files = [file for pattern in _MENTIONED_IN for file in project.glob(pattern)]
    runtimes = _runtimes()
    home = Home(_existing(runtimes.installed), {}, _existing(runtimes.caches))
    for name, path in _existing(list(_scripts_named_in([*files, *other_files]))).items():
        if any(is_within(name, installed) for installed in runtimes.installed):
            continue
        if name.startswith(".claude/") and name.count("/") > 1:  # its neighbours and logs are there too
            parts = name.split("/")
            folder = parts[:-1] if parts[1] == "plugins" else parts[:2]  # not every plugin
            home.scripts.update(_existing(["/".join(folder)]))
        else:
            home.read_only[name] = path
    return home


def offline_variables() -> dict[str, str]:
    return _runtimes().offline


@cache
def _runtimes() -> _Runtimes:
    return msgspec.convert(tomllib.loads(Path(__file__).with_name("runtimes.toml").read_text()), _Runtimes)


def _existing(names: list[str]) -> dict[str, str]:
    paths = {name: _real_place(name) for name in names}
    return {name: os.path.realpath(path) for name, path in paths.items() if os.path.exists(path)}


def _real_place(name: str) -> str:
    longest_first = sorted(_runtimes().moved_by.items(), key=lambda entry: -len(entry[1]))
    for variable, usual in longest_first:
        moved = os.environ.get(variable, "") + name.removeprefix(usual)
        if os.environ.get(variable) and is_within(name, usual) and os.path.exists(moved):
            return moved
    return os.path.expanduser(f"~/{name}")


def _scripts_named_in(files: list[Path]) -> Iterator[str]:
    """A log or a state file that a hook names stays out: the hook is to start from nothing."""
    for file in files:
        text = _CONFIG_FOLDER.sub("~/.claude", tree.read(str(file), _LARGEST_FILE) or "")
        text = text.replace(f"{_real_place('.claude')}/", "~/.claude/")
        for name in map(os.path.normpath, _IN_HOME.findall(text)):
            path = _real_place(name)
            is_a_script = re.search(SCRIPT_SUFFIX, name) or os.access(path, os.X_OK)
            if is_a_script and os.path.isfile(path) and not name.startswith(("..", "/")):
                yield name
