import json
import sys

command = json.load(sys.stdin)["tool_input"]["command"]
if command.startswith(("npm publish", "npm unpublish")):
    print("Releases come from CI.", file=sys.stderr)
    sys.exit(2)
