"""The errors that users see."""

ONLY_IN_CONTAINERS = "needs --containers: outside them, only shipped cases may run a command"


class HookproofError(Exception):
    """The job could not be done. Commands print the message, with no traceback, and exit 2."""


class UnreachableError(HookproofError):
    """The real CLI cannot produce this step's event. A case is then skipped, with this as the reason."""
