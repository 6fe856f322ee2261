"""Which of the user's folders a project's hooks work in, and how much is in them."""

import os
import stat
from contextlib import suppress
from pathlib import Path
from typing import Self

from msgspec import Struct

from hookproof.claude.protocol.layers import LOCAL_SETTINGS
from hookproof.claude.protocol.local_files import read_local
from hookproof.executor import tree
from hookproof.executor.gitfiles import history_folder, main_checkout, repository_of
from hookproof.executor.places import is_within
from hookproof.util.errors import HookproofError

MOST_FILES = 2_000_000
_LARGE_FILES, _LARGE_BYTES = 2_000, 100 << 20  # too much to copy for each worker
_SPARE_FILES, _SPARE_BYTES = 50_000, 1 << 30  # in all copies but the first


def folders_around(project: Path) -> list[str]:
    """First the project, or the repository that it is a package of. Then what of it lies elsewhere."""
    home = os.path.expanduser("~")
    top = repository_of(str(project), home) or str(project)
    others = [history_folder(f"{top}/.git"), os.path.realpath(project / ".claude")]
    checkout = main_checkout(top, home)
    # Its local settings hold in every worktree, also in one that lies inside it.
    if checkout and '"hooks"' in (read_local(f"{checkout}/{LOCAL_SETTINGS}") or ""):
        others.append(f"{checkout}/.claude")
        top = checkout if is_within(top, checkout) else top
    elsewhere = [other for other in others if os.path.isdir(other) and not is_within(other, top)]
    return [top, *elsewhere]


def linked_from(plugin: Path) -> list[str]:
    """The other folders of its repository that a plugin has links to, as for scripts that several share."""
    top = repository_of(str(plugin), os.path.expanduser("~"))
    if top in (None, str(plugin)):
        return []
    links = (path for path, status in tree.scan(str(plugin)) if stat.S_ISLNK(status.st_mode))
    targets = filter(os.path.exists, map(os.path.realpath, links))
    folders = {target if os.path.isdir(target) else os.path.dirname(target) for target in targets}
    return sorted(one for one in folders if is_within(one, str(top)) and not is_within(one, str(plugin)))


class Extent(Struct, frozen=True):
    files: int
    size: int

    @classmethod
    def of(cls, folders: list[str]) -> Self:
        files = size = 0
        pending = list(folders)
        while pending:
            with suppress(OSError), os.scandir(pending.pop()) as listing:
                for entry in listing:
                    files += 1
                    size += entry.stat(follow_symlinks=False).st_size
                    if entry.is_dir(follow_symlinks=False):
                        pending.append(entry.path)
            if files > MOST_FILES:
                raise HookproofError(f"{folders[0]}: too large to copy: the limit is {MOST_FILES:,} files")
        return cls(files, size)

    @property
    def is_large(self) -> bool:
        return self.files > _LARGE_FILES or self.size > _LARGE_BYTES

    @property
    def spare_copies(self) -> int:
        return min(_SPARE_FILES // self.files, _SPARE_BYTES // max(self.size, 1))
