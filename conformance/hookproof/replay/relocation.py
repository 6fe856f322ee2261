"""Move the paths of a session to where the project and the home folder are now."""

import json
import os
import re
from typing import Any

from hookproof.claude.transcripts.past import PastSession
from hookproof.project.project import Project
from hookproof.replay.whereabouts import is_a_subfolder

_USUAL_HOME = re.compile(r"^/(?:home|Users)/[^/]+|^/root(?=/|$)")
_INSIDE_A_WORD = re.compile(r"(?<!\\)[\w.>-]$")  # but not after an escape such as \n
_SPECIAL_TO_A_SHELL = re.compile(r"[ ()&']")
_HALF_A_PAIR = re.compile("[\ud800-\udfff]")


class Relocation:
    """`home` may be None, which leaves the paths below it as they are."""

    def __init__(self, project: Project, session: PastSession, root: str, home: str | None) -> None:
        places = dict.fromkeys(_homes(session), home) if home else {}
        places |= dict.fromkeys(_roots(project, session), root)
        places = {_escaped(old): _escaped(new) for old, new in places.items()} | places
        self._places = {_spelled(old): _spelled(new) for old, new in places.items() if old.strip("/")}
        longest_first = sorted(self._places, key=len, reverse=True)
        self._pattern = re.compile(rf"(?:{'|'.join(map(re.escape, longest_first)) or '(?!)'})(?![\w-]|\.\w)")

    def in_json(self, text: str) -> str:
        return self._pattern.sub(self._moved, text)

    def of(self, value: Any) -> Any:
        """UTF-8 cannot hold half of a surrogate pair, so that is replaced too."""
        text = json.dumps(value, ensure_ascii=False)
        return json.loads(self.in_json(text if text.isascii() else _HALF_A_PAIR.sub("\ufffd", text)))

    def _moved(self, found: re.Match[str]) -> str:
        before = found.string[max(0, found.start() - 2) : found.start()]
        return found[0] if _INSIDE_A_WORD.search(before) else self._places[found[0]]


def _roots(project: Project, session: PastSession) -> list[str]:
    """A session from another checkout, or from a plugin's user, is taken to have started at its top."""
    start = session.start_folder.rstrip("/")
    own = [] if project.is_plugin else project.spellings
    return own if own and is_a_subfolder(project, start) else [*own, start]


def _homes(session: PastSession) -> list[str]:
    homes = [os.path.expanduser("~"), *_USUAL_HOME.findall(session.start_folder)]
    above, found, _ = str(session.file.absolute()).partition("/.claude/projects/")
    return [*homes, above] if found else homes


def _escaped(path: str) -> str:
    """As a command spells it without quotes."""
    return _SPECIAL_TO_A_SHELL.sub(r"\\\g<0>", path)


def _spelled(path: str) -> str:
    return json.dumps(path, ensure_ascii=False)[1:-1]
