"""A hook may start hookproof, as a Stop gate that runs pytest does. That must not launch the hook again."""

import os

from hookproof.executor.messages import NESTED

NESTED_NOTE = "this is inside a hook that hookproof launched, so no hook is run"


def is_nested() -> bool:
    """tox and its like pass on the PATH but few variables, so a cell has a file of that name too."""
    return NESTED in os.environ or any(os.path.exists(f"{folder}/{NESTED}") for folder in os.get_exec_path())
