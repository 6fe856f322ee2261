"""How the cells of one run are opened and used."""

from hookproof.backends.backend import Flags


class Options(Flags, frozen=True, kw_only=True):
    claude: str | None = None
    execute: bool = False
    timeout: float | None = None
    strict: bool = False
    exit_first: bool = False
    keep: bool = False
    names_the_sandbox: bool = True  # on stderr
