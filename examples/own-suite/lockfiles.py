#!/usr/bin/env python3
"""The lock file guard in Python. It meets every clause of lockfiles/spec.md."""

import json
import os
import sys

COMMANDS = {"Cargo.lock": "cargo update", "package-lock.json": "npm install", "uv.lock": "uv lock"}

try:
    event = json.load(sys.stdin.buffer)
    tool = event["tool_name"]
    name = os.path.basename(event["tool_input"]["file_path"])
except (ValueError, KeyError, TypeError):
    sys.exit(0)

if tool in ("Write", "Edit") and name in COMMANDS:
    print(f"{name} is a lock file. Run `{COMMANDS[name]}` instead.", file=sys.stderr)
    sys.exit(2)
