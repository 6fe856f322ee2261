"""How the Claude Code session around a step is set up."""

from hookproof.cases.content import Table


class Session(Table, frozen=True):
    plugins: list[str] = []
