"""Where a process's descriptors lead."""

from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import replace

HOST_STDIN = 0

# "stdout" or "stderr" of Claude Code, the number of a buffer, or None for a file.
Sink = str | int | None


class Streams(Struct, frozen=True):
    """A buffer is a pipe or a command substitution. It is kept as a variable with a number for a name."""

    stdin: int = HOST_STDIN
    stdout: Sink = "stdout"
    stderr: Sink = "stderr"
    others: Mapping[str, Sink] = {}  # by descriptor

    @property
    def is_piped(self) -> bool:
        return self.stdin != HOST_STDIN

    def sink(self, descriptor: str) -> Sink:
        if descriptor == "1":
            return self.stdout
        if descriptor == "2":
            return self.stderr
        return self.others.get(descriptor)

    def sending(self, descriptor: str, sink: Sink) -> "Streams":
        if descriptor == "1":
            return replace(self, stdout=sink)
        if descriptor == "2":
            return replace(self, stderr=sink)
        return replace(self, others={**self.others, descriptor: sink})

    def is_the_hosts(self, descriptor: int) -> bool:
        if descriptor == 0:
            return not self.is_piped
        return isinstance(self.sink(str(descriptor)), str)
