"""The baseline of `replay`: send each call to the project's one handler. Takes PROJECT and TRANSCRIPT."""

import json
import os
import subprocess
import sys
from pathlib import Path


def main(project: Path, transcript: Path) -> None:
    settings = json.loads((project / ".claude/settings.json").read_text())
    command = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
    env = {"PATH": os.environ["PATH"], "CLAUDE_PROJECT_DIR": str(project)}
    with transcript.open() as lines:
        for line in map(json.loads, lines):
            if line["type"] == "assistant":
                (call,) = line["message"]["content"]
                event = json.dumps({"tool_name": call["name"], "tool_input": call["input"]}).encode()
                subprocess.run(command, shell=True, input=event, capture_output=True, env=env, check=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
