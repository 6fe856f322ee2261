"""Find the transcripts to replay."""

import os
from collections.abc import Sequence
from pathlib import Path

from hookproof.claude.protocol.session_places import CONFIG_VARIABLE
from hookproof.claude.session_files import folder_name
from hookproof.claude.transcripts.history import subagent_files
from hookproof.claude.transcripts.lines import lines_in, open_transcript
from hookproof.executor.places import is_within_any
from hookproof.project.project import Project
from hookproof.util.errors import HookproofError

WORKTREES = "/.claude/worktrees/"


def given_transcripts(paths: Sequence[Path]) -> list[Path]:
    """Each once, in the order given. A folder stands for those in it."""
    files: list[Path] = []
    for path in paths:
        found = _oldest_first(list(path.glob("*.jsonl"))) if path.is_dir() else [path]
        if not found:
            raise HookproofError(f"{path}: no transcript (*.jsonl) is in this folder")
        files += found
    distinct = {os.path.realpath(file): file for file in files}
    for file in files:
        for subagents in subagent_files(file):  # they come with their session
            distinct.pop(os.path.realpath(subagents), None)
    return list(distinct.values())


def transcripts_of(project: Project) -> list[Path]:
    """The oldest first."""
    top = Path(os.environ.get(CONFIG_VARIABLE) or os.path.expanduser("~/.claude")) / "projects"
    names = tuple(folder_name(spelling) for spelling in project.spellings)
    own = []
    for folder in top.glob("*"):
        for file in folder.glob("*.jsonl") if folder.name.startswith(names) else ():
            start = _start_folder(file)
            # Folders such as a/b and a-b share a name. A file from anywhere else was moved here on purpose.
            was_moved_here = folder.name in names and folder_name(start) != folder.name
            if was_moved_here or _belongs_to(project, start):
                own.append(file)
    if not own:
        raise HookproofError(f"{top}: no transcript of {project.folder}; {_advice(top, project)}")
    return _oldest_first(own)


def is_a_subfolder(project: Project, folder: str) -> bool:
    """A worktree that Claude Code has made is none: it has the project's settings."""
    is_inside = is_within_any(folder, project.spellings)
    return is_inside and folder not in project.spellings and WORKTREES not in folder


def _belongs_to(project: Project, start: str) -> bool:
    if is_a_subfolder(project, start):
        return not os.path.exists(f"{start}/.claude/settings.json")  # or it is a project of its own
    return is_within_any(start, project.spellings)


def _start_folder(file: Path) -> str:
    with open_transcript(file) as stream:
        return next((line.cwd for _, line in lines_in(stream) if line and line.cwd), "")


def _oldest_first(files: list[Path]) -> list[Path]:
    return sorted(files, key=lambda file: (file.lstat().st_mtime, file.name))


def _advice(top: Path, project: Project) -> str:
    ending = folder_name(f"/{project.name}")
    if namesakes := sorted(top.glob(f"*{ending}")):
        return f"if the project has moved, try --transcript {namesakes[0]}"
    return "name one with --transcript"
