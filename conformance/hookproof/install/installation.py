"""Work out what `add` and `remove` change in a project, and then change it."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from hookproof.claude.protocol.layers import LOCAL_SETTINGS, SHARED_SETTINGS
from hookproof.claude.protocol.settings import HOOKS_FOLDER
from hookproof.install import settings_text
from hookproof.install.released_scripts import is_released
from hookproof.suites.suite import Suite
from hookproof.util.errors import HookproofError
from hookproof.util.files import decode, read_bytes, read_text, write_atomically
from hookproof.util.json_edit import unified_diff
from hookproof.util.paths import REFERENCE


class FileChange(NamedTuple):
    """None is a file that does not exist."""

    name: str
    old: str | None
    new: str | None

    @property
    def diff(self) -> str:
        return unified_diff(self.name, self.old, self.new)

    def __str__(self) -> str:
        if self.old is None:
            return f"Created {self.name}"
        return f"Deleted {self.name}" if self.new is None else f"Updated {self.name}"


class Installation:
    """One reference hook in one settings file of one project."""

    def __init__(self, suite: Suite, root: Path, local: bool) -> None:
        self.root, self.installs, self.script = root, suite.manifest.install, str(suite.manifest.script)
        self.source = read_text(REFERENCE / self.script)
        self.script_name = f"{HOOKS_FOLDER}/{self.script}"
        self.settings_name = LOCAL_SETTINGS if local else SHARED_SETTINGS
        self._other_name = SHARED_SETTINGS if local else LOCAL_SETTINGS
        self.notes: list[str] = []  # what was left alone, and why
        self._settings = self._read(self.settings_name)
        self._text = self._usable_settings()
        settings_text.validate(self._text, root / self.settings_name, self.installs)

    def _usable_settings(self) -> str:
        if self._settings is None:
            return settings_text.NEW_SETTINGS
        return self._settings if self._settings.strip("\ufeff \t\r\n") else "{}\n"

    def to_add(self, words: Sequence[str]) -> list[FileChange]:
        """The script comes first: a handler whose script is missing would block every call."""
        user_folder = os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude")
        if os.path.realpath(self.root / self.settings_name) == os.path.realpath(
            f"{user_folder}/settings.json"
        ):
            raise HookproofError(
                f"{self.root / self.settings_name}: these are your settings for every project, "
                "and in the others the script would be missing; name a project's folder"
            )
        if self._is_shared(self.settings_name):
            settings = self.root / self.settings_name
            raise HookproofError(
                f"{settings}: a link leads to {os.path.realpath(settings)}, which other projects may share, "
                "and without the script they would block every call; give this project its own file"
            )
        if self._is_edited():
            raise HookproofError(
                f"{self.root / self.script_name}: not a plain copy of the reference, so nothing was changed; "
                "move it away to install the reference"
            )
        if not all(found.is_ours for found in settings_text.find(self._text, self.script)):
            self.notes.append(f"Kept your own handler for {self.script}; `hookproof test` tries it")
        merged = settings_text.with_handlers(self._text, self.script, self.installs, words)
        changes = []
        installed = self._read(self.script_name)
        if installed is None or _with_unix_line_ends(installed) != self.source:
            changes.append(FileChange(self.script_name, installed, self.source))
        if merged != self._text:
            changes.append(FileChange(self.settings_name, self._settings, merged))
        return changes

    def to_remove(self) -> list[FileChange]:
        left, changes = settings_text.without_handlers(self._text, self.script), []
        if left != self._text:
            was_ours = (
                left == settings_text.NEW_SETTINGS and not (self.root / self.settings_name).is_symlink()
            )
            changes.append(FileChange(self.settings_name, self._settings, None if was_ours else left))
        if not os.path.lexists(self.root / self.script_name):
            return changes
        texts = {self.settings_name: left, self._other_name: self._read(self._other_name) or ""}
        if users := [name for name, text in texts.items() if self.script in text]:
            self.notes.append(f"Kept {self.script_name}: {users[0]} still names it")
            if users == [self._other_name]:
                flag = "with" if self._other_name == LOCAL_SETTINGS else "without"
                self.notes.append(f"To take it out there too, run this again {flag} --local")
        elif self._is_edited():
            self.notes.append(f"Kept {self.script_name}: it has been edited")
        elif self._is_shared(self.script_name):
            self.notes.append(f"Kept {self.script_name}: other projects may share its folder")
        else:
            changes.append(FileChange(self.script_name, self._read(self.script_name), None))
        return changes

    def apply(self, changes: Sequence[FileChange]) -> None:
        """All of the changes, or none."""
        for count, change in enumerate(changes):
            try:
                self._put(change.name, change.new)
            except (HookproofError, OSError):
                for done in changes[:count]:
                    self._put(done.name, done.old)
                raise

    def _put(self, name: str, text: str | None) -> None:
        if text is not None:
            write_atomically(self.root / name, text.encode())
            return
        (self.root / name).unlink()
        for folder in Path(name).parents[:-1]:
            with suppress(OSError):  # not empty
                (self.root / folder).rmdir()

    def _read(self, name: str) -> str | None:
        """The text, with its byte order mark if it has one."""
        if not os.path.lexists(self.root / name):
            return None
        data = read_bytes(self.root / name)
        decode(data, self.root / name)  # for its error
        return data.decode()

    def _is_shared(self, name: str) -> bool:
        """Whether links lead out of the project, or to the settings of another one inside it."""
        root, real = self.root.resolve(), Path(os.path.realpath(self.root / name))
        if not real.is_relative_to(root):
            return True
        return real.parent.name == ".claude" and real.parent.parent != root

    def _is_edited(self) -> bool:
        """Whether the script is there, and is neither today's reference nor that of a release."""
        path = self.root / self.script_name
        if path.is_symlink():
            return True
        if not path.exists():
            return False
        text = _with_unix_line_ends(read_bytes(path).decode(errors="replace"))
        return text != self.source and not is_released(self.script, text.encode())


def _with_unix_line_ends(text: str) -> str:
    """Line ends are no edit, because git may have changed them."""
    return text.replace("\r\n", "\n")
