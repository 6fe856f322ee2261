"""Function hooks are listed, never judged by the simulator, and judged rightly through the real CLI."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hookproof.claude.protocol.plugins import PluginFolder
from hookproof.claude.protocol.settings import load

LOCK = ("--tool", "Bash", "--input", '{"command": "touch release.lock"}')
GUARD = """export function register(on) {
  on("tool.call", { tool: "Bash" }, async ($, call, next) =>
    call.command.includes("release.lock") ? { deny: "It is the release job's." } : next(call),
  );
}
"""
# One module with every kind of answer. The word in the call or the prompt chooses it.
ANSWERS = """import type { Register } from "claude-code";
export const register: Register = (hook) => {
  hook("tool.call", async ($, call, next) => {
    const said = call.command ?? "";
    if (said.includes("denies")) return { deny: "@denied" };
    if (said.includes("answers")) return { result: { stdout: "@answered", stderr: "", interrupted: false } };
    if (said.includes("throws")) throw new Error("@thrown");
    const result = await next(call);
    return call.tool === "Write" ? { ...result, context: ["@written"] } : result;
  });
  hook("tool.check", async ($, check, next) => {
    const usual = await next(check);
    const decision = /check-(\\w+)/.exec(check.input.command ?? "")?.[1];
    return decision ? { decision, reason: "@checked" } : usual;
  });
  hook("classic.PreToolUse", ($, call, next) =>
    call.command?.includes("classic") ? { allow: true } : next(call));
  hook("prompt.submit", ($, prompt, next) =>
    prompt.text === "drop" ? { drop: "@dropped" } : next({ ...prompt, context: ["@context"] }));
  hook("classic.Stop", ($, stop, next) =>
    stop.last_assistant_message === "early" && !stop.stop_hook_active ? { block: "@go-on" } : next(stop));
  hook("classic.SessionStart", () => ({ additionalContext: ["@started"] }));
};
"""
CASES = """
[[case]]
id = "call"
tool = "Bash"
expect = { tool_ran = false, files.ran.absent = true }
[case.each]
passes = { input.command = "touch ran", expect.decision = "none" }
denies = { input.command = "denies", cwd = "src", expect = { decision = "block", model_sees = "@denied" } }
answers = { input.command = "touch ran answers", expect = { decision = "block", model_sees = "@answered" } }
throws = { input.command = "throws", expect = { state = ["crashed", "none"], user_sees = "@thrown" } }
command-blocks = { input.command = "touch ran by-command", expect.decision = "block" }
overrules = { input.command = "touch ran by-command check-allow", expect.decision = "allow" }
asks = { input.command = "touch ran check-ask", expect.decision = "ask" }
classic = { input.command = "touch ran classic", expect.decision = "allow" }

[[case]]
id = "other"
[case.each]
after-a-call.event = "PostToolUse"
after-a-call.tool = "Write"
after-a-call.expect.model_sees = "@written"
after-a-call.input = { file_path = "a", content = "" }
dropped = { prompt = "drop", cwd = "src", expect = { decision = "block", user_sees = "@dropped" } }
context = { prompt = "go", expect = { decision = "none", model_sees = "@context" } }
stop = { message = "early", expect = { decision = "block", model_sees = "@go-on" } }
start = { event = "SessionStart", expect.model_sees = "@started" }
"""


def plugin(module=GUARD, **keys):
    return {
        ".claude-plugin/plugin.json": '{"name": "release-lock"}',
        "hooks/hooks.json": json.dumps({"modules": ["./register.ts"], **keys}),
        "hooks/register.ts": module,
    }


def test_every_command_says_that_the_simulator_cannot_run_them(hookproof, write):
    folder = write(plugin())
    for command in ("check", "list", "test"):
        ran = hookproof(command, folder)
        assert ran.returncode == 0
        assert "cannot run function hooks (./register.ts on tool.call)" in ran.stdout + ran.stderr
        assert "No hooks" not in ran.stdout
    (listed,) = json.loads(hookproof("list", folder, "--format", "json").stdout)["handlers"]
    assert [listed[key] for key in ("event", "matcher", "type", "state")] == [
        "PreToolUse",
        "Bash",
        "function",
        "live",
    ]


def test_the_simulator_gives_no_verdict_on_what_they_decide(hookproof, write):
    case = (
        '[[case]]\nid = "a"\ntool = "Bash"\ninput.command = "touch release.lock"\nexpect.decision = "none"\n'
    )
    folder = write({**plugin(), "hook-tests/lock.toml": case})
    fired = hookproof("fire", folder, *LOCK, "--format", "json", "--save")
    assert (fired.returncode, json.loads(fired.stdout)["decision"]) == (2, "unknown")
    assert not (folder / "hook-tests/saved.toml").exists()
    assert hookproof("fire", folder, "--tool", "Read").returncode == 0
    tested = hookproof("test", folder)
    assert tested.returncode == 2
    assert "lock/a: not judged" in tested.stderr


def test_a_plugin_needs_no_manifest_but_settings_make_it_a_project(hookproof, write):
    files = {name: text for name, text in plugin().items() if name.startswith("hooks/")}
    assert "unknown" in hookproof("fire", write(files), *LOCK).stdout
    assert hookproof("fire", write({".claude/settings.json": "{}"}), *LOCK).returncode == 0


def test_fire_shows_a_denial_through_the_real_cli(hookproof, write, claude):
    report = json.loads(
        hookproof("fire", write(plugin()), *LOCK, "--claude", claude, "--format", "json").stdout
    )
    assert (report["decision"], report["model_sees"], report["changes"]) == (
        "block",
        "It is the release job's.",
        {},
    )


def test_cases_judge_each_kind_of_answer_and_no_call_is_carried_out(hookproof, write, claude):
    command = {"type": "command", "command": "if grep -q by-command; then echo no >&2; exit 2; fi"}
    files = plugin(ANSWERS, hooks={"PreToolUse": [{"hooks": [command]}]})
    ran = hookproof("test", write({**files, "hook-tests/own.toml": CASES}), "--claude", claude, "-k", "own/")
    assert "13 passed, 0 failed" in ran.stdout, ran.stdout + ran.stderr


@pytest.mark.parametrize(
    ("module", "code", "cause"),
    [(GUARD + "}", 1, "does not parse"), (GUARD.replace("command.", "comand."), 0, "threw")],
)
def test_test_tries_them_through_the_real_cli(hookproof, write, claude, module, code, cause):
    ran = hookproof("test", write(plugin(module)), "--claude", claude, "--format", "json")
    (finding,) = json.loads(ran.stdout)["findings"]
    assert ran.returncode == code
    assert cause in finding["message"]


PIECES = st.sampled_from(
    [
        "import ",
        "export ",
        "type ",
        "{",
        "}",
        ",",
        " from ",
        '"./register"',
        '"."',
        "'x'",
        "`",
        "/*",
        "//",
        "\n",
        "on(",
        '"*",',
    ]
)


@settings(max_examples=200, deadline=None, derandomize=True, database=None)
@given(st.lists(PIECES | st.text(max_size=3), max_size=25).map("".join))
def test_whatever_follows_a_guard_it_is_listed_or_called_dead(rest):
    files = {f"p/{name}": text for name, text in plugin(GUARD + rest).items()}
    config = load(files.get, None, plugins=[PluginFolder("p")])
    assert config.load_failures or "PreToolUse" in {handler.event for handler in config.handlers}
