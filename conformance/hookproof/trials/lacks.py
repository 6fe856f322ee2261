"""What a hook needs, and does not find where the trial runs. Its users may well have it."""

import os
import re
from pathlib import Path

from hookproof.executor import tree
from hookproof.trials import complaints
from hookproof.trials.reaction import Reaction
from hookproof.trials.target import Target

# A word that the shell does not find, and that no machine has: a function, a script, or a word of bash.
_NO_PROGRAM = re.compile(
    r"[a-z]+_\w+|[A-Z]\w*|.*\.(sh|py|js|mjs|cjs|ts)|source|function|declare|shopt|let|\[\["
)
_INSTALLED = re.compile(r"/(node_modules|\.?venv|vendor)/|^(/usr|/opt|/snap|/nix|/Applications|<home>)/")
_MANIFESTS = ("package.json", "pyproject.toml", "requirements*.txt", "Pipfile", "Gemfile", "deno.json")
_NPM_LOCKS = ("package-lock.json", "npm-shrinkwrap.json", "bun.lock", "bun.lockb")
_INSTALLS = re.compile(r"\b(npm|pnpm|yarn|bun|pip3?|uv)\b\W{1,6}(install|ci|sync|add)\b")
_LARGEST_MANIFEST = 200_000  # bytes


def lack_of(seen: Reaction) -> str | None:
    """For a launch in which something failed. Such as: `bun` is not installed here."""
    stderr = seen.run.stderr
    programs = complaints.missing_programs(stderr)
    if seen.run.state == "not-started":
        programs += seen.run.argv[:1]
    for program in programs:
        if _INSTALLED.search(program) or may_be_a_program(program):
            return not_installed(program)
    for package in complaints.missing_packages(stderr):
        if _INSTALLED.search(package) or _is_installed_for_its_users(package, seen.target):
            return not_installed(package)
    if script := _beyond_a_link(seen):
        return f"{script.name} lies behind a link that leads out of what the container has"
    if seen.called and not (programs or complaints.shows_a_bug(stderr)):
        return f"it may need the output of `{seen.called[-1].program}`, for which a silent stub stood in"
    if complaints.misses_a_session(stderr) or complaints.misses_the_real_home(stderr):
        return "it may need something that a throw-away session lacks"
    return None


def _beyond_a_link(seen: Reaction) -> Path | None:
    """A script that the user has elsewhere, and that the hook did not find."""
    target, stderr = seen.target, seen.run.stderr
    for script in target.scripts:
        is_elsewhere = script.is_file() and not script.resolve().is_relative_to(target.project.folder)
        if is_elsewhere and complaints.does_not_find(stderr, target.place_of(script)):
            return script
    return None


def may_be_a_program(word: str) -> bool:
    return not ("/" in word or _NO_PROGRAM.fullmatch(word))


def not_installed(name: str) -> str:
    return f"`{name.removeprefix('<root>/').replace('<home>', '~')}` is not installed here"


def _is_installed_for_its_users(package: str, target: Target) -> bool:
    """A project's users install what it declares. A plugin's get only what Claude Code or a hook installs."""
    top = target.project.folder
    folders = {
        top,
        *(folder for script in target.scripts for folder in script.parents if top in folder.parents),
    }
    manifests = [file for folder in folders for pattern in _MANIFESTS for file in folder.glob(pattern)]
    if package.startswith((".", "/", "<")) or not any(_names(file, package) for file in manifests):
        return False
    if not target.project.is_plugin:
        return True
    is_from_npm = _names(top / "package.json", package)
    has_a_lock = is_from_npm and any(os.path.exists(top / name) for name in _NPM_LOCKS)
    hooks = [top / "hooks/hooks.json", *top.glob("hooks/*"), *top.glob("scripts/*")]
    return has_a_lock or any(_INSTALLS.search(_text(file)) for file in hooks)


def _names(manifest: Path, package: str) -> bool:
    """The module `yaml` comes from PyYAML, and `dotenv` from python-dotenv."""
    name = re.escape(package.lower()).replace("_", "[-_]")
    return bool(re.search(rf"(?<![a-z0-9])(py)?{name}(?![a-z0-9])", _text(manifest).lower()))


def _text(file: Path) -> str:
    return tree.read(str(file), _LARGEST_MANIFEST) or ""
