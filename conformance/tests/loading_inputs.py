"""Made-up plugins, marketplaces and skills, to compare what the simulator and the real CLI load.

Each has hooks that leave a file in `ran/`. For a larger comparison than the tests make, run
`python conformance/tests/loading_inputs.py FIRST_SEED LAST_SEED`.
"""

import copy
import json
import random
import sys
from collections import Counter
from importlib.util import find_spec
from pathlib import Path

from msgspec.structs import replace

from hookproof.backends.backend import Cell
from hookproof.cases.case import Call, Case, Step
from hookproof.cases.expect import Expect
from hookproof.cases.session import Session
from hookproof.claude.itself import ClaudeCode
from hookproof.engine.options import Options
from hookproof.engine.plan import Plan
from hookproof.engine.planned_case import PlannedCase
from hookproof.engine.run_case import deliver
from hookproof.engine.runner import open_cells

URL = "http://127.0.0.1:9/mcp"
OPTION = {"type": "string", "title": "Board", "description": "Where to file"}
MONITOR = {"name": "log", "command": "true", "description": "Watches", "when": "always"}
GUARD = {"PreToolUse": [{"matcher": "Nothing", "hooks": [{"type": "command", "command": "true"}]}]}
VALID_KEYS = [
    {"version": "1.0.0", "description": "A kit", "license": "MIT"},
    {"author": {"name": "A", "email": "a@example.com"}, "keywords": ["a"], "homepage": URL},
    {"defaultEnabled": True},
    {"hooks": ["./more.json", GUARD]},
    {"hooks": GUARD},
    {"commands": ["./a.md"], "agents": ["./a.md"], "skills": "./more"},
    {"commands": {"go": {"source": "./a.md", "description": "Go", "allowedTools": ["Bash"]}}},
    {"outputStyles": "./more", "workflows": ["./more"], "types": "./a.d.ts"},
    {"experimental": {"themes": "./more", "monitors": [MONITOR], "evals": "evals"}},
    {"settings": {"theme": "dark"}, "metadata": {"tier": "pro"}},
    {"userConfig": {"board": OPTION | {"required": True, "sensitive": False}}},
    {"userConfig": {"board": OPTION | {"options": ["a", "b"], "default": "a"}}},
    {"userConfig": {"size": OPTION | {"type": "number", "min": 1, "default": 2}}},
    {"channels": [{"server": "chat", "userConfig": {"token": OPTION}}]},
    {"mcpServers": {"db": {"command": "true", "args": ["a"], "env": {"A": "b"}, "timeout": 5}}},
    {"mcpServers": ["./more.json", {"web": {"type": "http", "url": URL, "headers": {"A": "b"}}}]},
    {"lspServers": {"go": {"command": "true", "extensionToLanguage": {".go": "go"}, "maxRestarts": 1}}},
]
ODD_VALUES = [
    *(None, True, False, 0, 3, 1.5, "", "a", "a b", ".", "./", "./more", "more", "./a.md", "./more.json"),
    *("../a.md", "number", "sse", URL, [], ["a"], ["./a.md"], [{}], {}, {"a": "b"}, {"hooks": ["a"]}, GUARD),
]
ODD_KEYS = ["extra", "enum", "name", "type", "hooks", "source", "PreToolUse", "Stop", "my-key"]

FRONT_MATTER_KEYS = ["description", "argument-hint", "when_to_use", "license", "v2", "Use when"]
WORDS = [
    *(
        "Deploy",
        "the",
        "app",
        "safely.",
        "when:",
        "(staging)",
        "it's",
        "café",
        "a,b",
        "50%",
        "done!",
        "-",
        "?",
    ),
    *('"Safe"', "'x'", "`make`", "[file]", "{name}", "<example>", "*.ts", "@team", "&", "|", ">", "#1", "\t"),
    *("https://example.com/a?b", "C:\\dir", "\\n", '"', "[", "yes", "---"),
]
VALUE_FORMS = [
    *["{0}"] * 8,
    *('"{0}"', "'{0}'", "[{0}, {1}]", "{0}\n  {1}", "{0}\n{1}", "|\n  {0}\n  {1}", ">-\n  {0}"),
    *("\n  - {0}\n  - {1}", "\n  key: {0}", "\n\t- {0}", "{0} # {1}"),
]
HANDLER_LINES = [
    *[""] * 12,
    *("once: true", "once: yes", "async: no", "timeout: 10", "timeout: 10s", "timeout: 1e1", "timeout: '5'"),
    *("statusMessage: Checking: files", "statusMessage: 2024-01-01", "statusMessage: off", "# why"),
]


def marking(name, event="SessionStart"):
    return {event: [{"hooks": [{"type": "command", "command": f"touch ran/{name}"}]}]}


def holders(value):
    """Every object and array in the value."""
    if isinstance(value, dict | list):
        yield value
        for member in value.values() if isinstance(value, dict) else value:
            yield from holders(member)


def spoiled(chance, valid):
    """A copy with up to two values changed, added or taken out."""
    value = json.loads(json.dumps(valid))
    for _ in range(chance.choice([0, 1, 1, 1, 2])):
        holder = chance.choice([one for one in holders(value) if one] or [value])
        places = list(holder) if isinstance(holder, dict) else list(range(len(holder)))
        odd, action = copy.deepcopy(chance.choice(ODD_VALUES)), chance.random()
        if isinstance(holder, dict) and (action < 0.2 or not places):
            holder[chance.choice(ODD_KEYS)] = odd
        elif action < 0.35:
            del holder[chance.choice(places)]
        else:
            holder[chance.choice(places)] = odd
    return value


def plugin_keys(chance):
    return spoiled(chance, chance.choice(VALID_KEYS) | chance.choice(VALID_KEYS))


def plugin_files(folder, name, manifest):
    files = {f"{folder}/hooks/hooks.json": {"hooks": marking(name)}}
    if manifest is not None:
        files[f"{folder}/.claude-plugin/plugin.json"] = manifest | {"name": name}
    return files


def plugins(chance, names):
    inputs = {}
    for name in names:
        manifest = plugin_keys(chance)
        if chance.random() < 0.15:
            manifest["dependencies"] = [chance.choice([*names, "jq", {"name": names[0]}, "a b"])]
        inputs[name] = plugin_files(name, name, manifest)
    return inputs, {}, Step(event="Stop", session=Session(plugins=names))


def marketplaces(chance, names):
    inputs, known = {}, {}
    for name in names:
        entry = {"name": name, "source": "./kit"}
        entry |= chance.choice([{}, {}, plugin_keys(chance), {"hooks": marking(f"{name}-entry")}])
        entry |= chance.choice([{}, {}, {"strict": False}, spoiled(chance, {"tags": ["a"], "category": "b"})])
        entry |= chance.choice([*[{}] * 6, {"source": "kit"}, {"source": "./kit/"}, {"source": "./a/../kit"}])
        listing = {"name": name, "owner": {"name": "A"}, "metadata": {"pluginRoot": ".", "version": "1"}}
        listing = spoiled(chance, listing) if chance.random() < 0.4 else listing
        manifest = chance.choice([None, {}, {}, plugin_keys(chance)])
        inputs[name] = plugin_files(f"{name}/kit", name, manifest)
        inputs[name][f"{name}/.claude-plugin/marketplace.json"] = listing | {
            "plugins": [entry | {"name": name}]
        }
        origin = {"source": "directory", "path": f"<root>/{name}"}
        known[name] = {
            "source": origin,
            "installLocation": origin["path"],
            "lastUpdated": "2026-01-01T00:00:00Z",
        }
    shared = {
        "<home>/.claude/plugins/known_marketplaces.json": known,
        "<home>/.claude/settings.json": {"enabledPlugins": {f"{name}@{name}": True for name in names}},
    }
    return inputs, shared, Step(event="Stop")


def skills(chance, names):
    def phrase():
        return " ".join(chance.choices(WORDS[: chance.choice([9, len(WORDS)])], k=chance.randint(1, 4)))

    inputs = {}
    for name in names:
        keys = chance.sample(FRONT_MATTER_KEYS, chance.randint(1, 2))
        parts = [f"{key}: {chance.choice(VALUE_FORMS).format(phrase(), phrase())}" for key in keys]
        block = f"hooks:\n  Stop:\n    - hooks:\n        - type: command\n          command: touch ran/{name}"
        block += f"\n          {chance.choice(HANDLER_LINES)}"
        hooks = chance.choice([*[block] * 7, f"hooks: {json.dumps(marking(name, 'Stop'))}"])
        parts.insert(chance.randint(0, len(parts)), hooks)
        text = chance.choice([*[""] * 18, "\ufeff", "\n"]) + "\n".join(["---", *parts, "---", "Work.\n"])
        inputs[name] = {
            f".claude/skills/{name}/SKILL.md": text.replace("\n", chance.choice(["\n", "\n", "\r\n"]))
        }
    return inputs, {}, Step(event="Stop", before=[Call("Skill", {"skill": name}) for name in names])


KINDS = {"plugins": plugins, "marketplaces": marketplaces, "skills": skills}


def hooks_that_ran(step, claude):
    subject = ClaudeCode()
    planned = PlannedCase(Case(id="loading", steps=[step]), is_shipped=True)
    with (
        open_cells(Plan(subject=subject, cases=[]), [Cell()], Options(claude=claude, workers=1)) as (cell,),
        subject.workspace(cell, planned) as workspace,
    ):
        changes = deliver(subject.driver(cell, planned), workspace, step).changes
    return {name.removeprefix("ran/") for name in changes if name.startswith("ran/")}


def compared(kind, seed, claude, count=60):
    """The inputs on which the two differ, and the names of the hooks that the real CLI ran."""
    inputs, shared, step = KINDS[kind](random.Random(seed), [f"n{number}" for number in range(count)])
    files = {name: value for own in (*inputs.values(), shared) for name, value in own.items()}
    texts = {name: value if isinstance(value, str) else json.dumps(value) for name, value in files.items()}
    step = replace(step, files=texts | {"ran/.keep": ""}, expect=[Expect(other_files="any")])
    real = hooks_that_ran(step, str(claude))
    differing = {name.partition("-")[0] for name in real ^ hooks_that_ran(step, None)}
    return {name: inputs[name] for name in differing}, real


def main(first_seed, last_seed):
    claude = Path(find_spec("claude_agent_sdk").origin).parent / "_bundled" / "claude"
    for kind in KINDS:
        totals = Counter()
        for seed in range(first_seed, last_seed + 1):
            differing, real = compared(kind, seed, claude)
            totals.update(inputs=60, ran=len(real), differ=len(differing))
            for name, files in differing.items():
                print(kind, seed, "runs" if name in real else "is off", json.dumps(files, ensure_ascii=False))
        print(kind, dict(totals))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
