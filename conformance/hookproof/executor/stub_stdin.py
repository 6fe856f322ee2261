"""A stub runs this to copy its stdin, which may never end. The argument says whether input is expected."""

import os
import select
import stat
import sys
import time

_LIMIT = 8 << 20
_PATIENCE = 2.0
_PATIENCE_WITH_A_SOCKET = 0.1  # Node gives every child one, and leaves it open


def main() -> None:
    is_idle_socket = sys.argv[1] == "no" and stat.S_ISSOCK(os.fstat(0).st_mode)
    deadline = time.monotonic() + (_PATIENCE_WITH_A_SOCKET if is_idle_socket else _PATIENCE)
    left = _LIMIT
    while left > 0 and select.select([0], [], [], max(0, deadline - time.monotonic()))[0]:
        data = os.read(0, 1 << 16)
        if not data:
            return
        left -= os.write(1, data)


if __name__ == "__main__":
    main()
