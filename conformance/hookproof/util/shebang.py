"""The `#!` line of a script."""

import codecs
import os


def read_shebang(data: bytes) -> list[str]:
    """The program that the line names, and its arguments, less `env` and its `-S`. Empty if there is none.

    A byte order mark hides the line from the kernel, but not from this function.
    """
    line = data.removeprefix(codecs.BOM_UTF8).partition(b"\n")[0]
    if not line.startswith(b"#!"):
        return []
    words = line[2:].decode(errors="replace").split()
    if words and os.path.basename(words[0]) == "env":
        words = words[1:]
    if words[:1] == ["-S"]:
        words = words[1:]
    return words
