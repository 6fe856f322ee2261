"""The launch matrix's probe. It changes nothing, and echoes its working directory, argv and stdin."""

import os
import sys

lines = [f"cwd {os.getcwd()}", *(f"arg {word}" for word in sys.argv), "stdin "]
sys.stdout.buffer.write(os.fsencode("\n".join(lines)) + sys.stdin.buffer.read())
