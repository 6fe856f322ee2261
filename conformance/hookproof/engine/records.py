"""What is kept of each launch of the launch matrix, for its reviews and for the evidence."""

from typing import Literal

from msgspec import Struct


class Echo(Struct, frozen=True):
    cwd: str
    argv: list[str]
    stdin: str


class Sample(Struct, frozen=True):
    sha256: str
    text: str


class Record(Struct, frozen=True, kw_only=True):
    id: str
    target: Literal["probe", "formatter"]
    root: str
    cwd: str
    handler: str
    argv: list[str]
    exit_code: int | None
    launch_error: str | None
    stdout: str
    stderr: str
    stdin: str | None
    echo: Echo | Literal["not observed"]
    before: Sample
    after: Sample
    changed: list[str]
    script_sha256: str | None
    reached: bool
    as_expected: bool = False
