"""The transcript that a replayed hook finds: the real one, as far as it had got, with its paths moved."""

from pathlib import Path

from hookproof.claude.transcripts.lines import LONGEST_LINE, open_transcript
from hookproof.engine.workspace import Workspace
from hookproof.executor import tree
from hookproof.replay.relocation import Relocation
from hookproof.util.files import MIB


class GrowingTranscript:
    def __init__(self, source: Path, workspace: Workspace, path: str, relocation: Relocation) -> None:
        self.path = path
        self._workspace, self._relocation = workspace, relocation
        self._source = open_transcript(source)

    def close(self) -> None:
        self._source.close()

    def grow_to(self, size: int) -> None:
        """In whole lines."""
        while (missing := size - self._source.tell()) > 0:
            data = self._source.read(min(missing, MIB))
            if not data:
                return
            if not data.endswith(b"\n"):
                data += self._source.readline(LONGEST_LINE)
            text = self._relocation.in_json(data.decode(errors="surrogateescape"))
            self._workspace.executor.call(tree.append, self._workspace.base, self.path, text)
