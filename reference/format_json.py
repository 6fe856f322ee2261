#!/usr/bin/env python3
"""PostToolUse hook for Edit|Write: lay out the JSON files below <root>/data/.

Copy it to <root>/.claude/hooks/. It exits 0 in silence, or 2 with a reason and the file as it was.
"""

import json
import os
import stat
import sys

LIMIT = 1 << 20
EVENT_LIMIT = 64 << 20
MOST_DIGITS = 4300


class RefusalError(Exception):
    """Its text goes to the model, so it never quotes the file."""


def unique(pairs: list[tuple[str, object]]) -> dict[str, object]:
    members = dict(pairs)
    if len(members) != len(pairs):
        raise RefusalError("an object has a duplicate key")
    return members


def integer(literal: str) -> int:
    if len(literal.lstrip("-")) > MOST_DIGITS:
        raise RefusalError(f"an integer has more than {MOST_DIGITS} digits")
    return int(literal)


def fraction(literal: str) -> None:
    raise RefusalError("a number has a fraction or an exponent, and only integers are supported")


def edited_path() -> "str | None":
    """The path that the event on stdin names, or None for an event of another kind."""
    data = sys.stdin.buffer.read(EVENT_LIMIT + 1)
    if len(data) > EVENT_LIMIT:
        raise RefusalError("it is larger than 64 MiB")
    text = data.decode()
    del data
    event = json.loads(text, object_pairs_hook=unique, parse_int=float)
    if not isinstance(event, dict):
        raise RefusalError("it is not a JSON object")
    if event.get("hook_event_name") != "PostToolUse" or event.get("tool_name") not in ("Write", "Edit"):
        return None
    tool_input = event.get("tool_input")
    path = tool_input.get("file_path") if isinstance(tool_input, dict) else None
    if not isinstance(path, str) or "\0" in path:
        raise RefusalError("it has no usable tool_input.file_path")
    return os.fsdecode(path.encode())  # names are UTF-8 whatever the locale


def split_at_root(path: str) -> tuple[str, list[str]]:
    """The root as the path spells it, which may be through links, and the names below it."""
    names = [name for name in path.split("/") if name not in ("", ".")]
    if not path.startswith("/") or ".." in names:
        raise RefusalError("the path must be absolute, with no '..'")
    root, installed, _ = os.path.abspath(__file__).rpartition("/.claude/")
    if not installed:
        raise RefusalError("this script is not installed below a .claude folder")
    for depth in range(len(names)):
        above = "/" + "/".join(names[:depth])
        if not os.path.isdir(above):
            break
        if os.path.samefile(above, root + "/"):
            return above, names[depth:]
    raise RefusalError("it is outside the project")


def open_in(folder: int, name: str) -> int:
    """Open a name without following a link or waiting on a FIFO."""
    if stat.S_ISLNK(os.lstat(name, dir_fd=folder).st_mode):
        raise RefusalError("the path leads through a symbolic link")
    return os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)


def read(folder: int, name: str) -> tuple[bytes, os.stat_result]:
    with open(open_in(folder, name), "rb") as file:
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode) or status.st_nlink != 1:
            raise RefusalError("it is not a regular file with a single hard link")
        data = file.read(LIMIT + 1)
    if len(data) > LIMIT:
        raise RefusalError("it is larger than 1 MiB")
    return data, status


def lay_out(data: bytes) -> bytes:
    text = data.decode().removeprefix("\ufeff")
    value = json.loads(
        text,
        object_pairs_hook=unique,
        parse_int=integer,
        parse_float=fraction,
        # Python takes NaN and Infinity. With the word spoilt, it fails and gives the position.
        parse_constant=lambda word: json.loads(text.replace(word, "?" * len(word))),
    )
    output = bytearray()
    # Piece by piece, because indentation can make a small file a thousand times larger.
    for piece in json.JSONEncoder(ensure_ascii=False, indent=2).iterencode(value):
        output += piece.encode()
        if len(output) >= LIMIT:  # the newline is still to come
            raise RefusalError("it would be larger than 1 MiB once formatted")
    return bytes(output + b"\n")


def identity(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_mode, status.st_uid, status.st_gid, status.st_ctime_ns


def replace(folder: int, name: str, output: bytes, data: bytes, status: os.stat_result) -> None:
    """Put the output in the file's place, unless the file is no longer what was read."""
    temporary = f".format-{os.urandom(8).hex()}"
    descriptor = os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder)
    try:
        with open(descriptor, "wb") as file:
            file.write(output)
            for owner, group in (-1, status.st_gid), (status.st_uid, -1):
                try:  # noqa: SIM105 (contextlib takes time to import)
                    os.fchown(descriptor, owner, group)
                except OSError:
                    pass
            os.fchmod(descriptor, status.st_mode & 0o777)
        data_now, now = read(folder, name)
        if data_now != data or identity(now) != identity(status):
            raise RefusalError("it changed while it was being formatted")
        os.replace(temporary, name, src_dir_fd=folder, dst_dir_fd=folder)
    except BaseException:
        os.unlink(temporary, dir_fd=folder)
        raise


def format_file(path: str) -> None:
    root, (*folders, name) = split_at_root(path)
    if folders[:1] != ["data"] or not name.endswith(".json"):
        return
    folder = os.open(root, os.O_RDONLY)
    for below in folders:
        parent, folder = folder, open_in(folder, below)
        os.close(parent)
    data, status = read(folder, name)
    output = lay_out(data)
    if output != data:
        replace(folder, name, output, data, status)


def main() -> int:
    subject = "the event"
    try:
        path = edited_path()
        if path is not None:
            subject = repr(path[:4096])
            format_file(path)
        return 0
    except RefusalError as error:
        cause = str(error)
    except json.JSONDecodeError as error:
        cause = f"it is not valid JSON at line {error.lineno}, column {error.colno}"
    except UnicodeDecodeError as error:
        cause = f"it is not valid UTF-8 at byte {error.start + 1}"
    except UnicodeEncodeError:
        cause = "a string has an unpaired surrogate escape"
    except RecursionError:
        cause = "it is nested too deeply"
    except OSError as error:
        cause = str(error.strerror)
    print(f"[format-json] Refused {subject}: {cause}. The edit has NOT been rolled back.", file=sys.stderr)
    return 2


if __name__ == "__main__":
    sys.exit(main())
