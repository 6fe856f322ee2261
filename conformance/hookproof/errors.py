"""The one error that users see."""


class HookproofError(Exception):
    """The job could not be done. Commands print the message, with no traceback, and exit 2."""
