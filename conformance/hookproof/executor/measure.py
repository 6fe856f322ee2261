"""Run a program under a file size limit and report its peak memory: measure.py FD SIZE PROGRAM ARGV...

This is a process of its own because a child's peak starts at the size of its parent.
"""

import os
import resource
import signal
import sys


def main() -> int:
    report, size, program, *argv = sys.argv[1:]
    os.set_inheritable(int(report), False)
    if int(size) >= 0:
        resource.setrlimit(resource.RLIMIT_FSIZE, (int(size), int(size)))
    # SIGXFSZ stays ignored, as Python left it: in any language the write fails as on a full disk.
    child = os.posix_spawnp(program, argv, os.environ, setsigdef=[signal.SIGPIPE])
    _, status, usage = os.wait4(child, 0)
    os.write(int(report), b"%d" % (usage.ru_maxrss // (1024 if sys.platform == "darwin" else 1)))
    code = os.waitstatus_to_exitcode(status)
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(main())
