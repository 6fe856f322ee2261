"""Which breaks are made, and which are not."""

import codecs
import subprocess

import pytest
from conftest import REPOSITORY

from hookproof.conform.mutation.languages.language_table import breaks_in, of_file

SENT = frozenset({"PreToolUse", "Edit", "Write"})


def mutants(language, code):
    return [one.applied(code.encode()).decode() for one in breaks_in(code.encode(), language, SENT)]


@pytest.mark.parametrize(
    ("language", "code", "mutant"),
    [
        ("shell", r"grep -q 'a\|b'", "grep -q 'b'"),
        ("shell", "grep -qiE a", "grep -qE a"),
        ("shell", "p='x(a|b)'; [[ $c =~ $p ]]", "p='x(a)'; [[ $c =~ $p ]]"),
        ("shell", "case $f in *.a | *.b) exit 2;; esac", "case $f in *.b) exit 2;; esac"),
        ("shell", 'l=(a b); for p in "${l[@]}"; do :; done', 'l=(a ); for p in "${l[@]}"; do :; done'),
        ("shell", "[[ -f a && -f b ]] || exit 2", "[[ 1 -eq 1 && -f b ]] || exit 2"),
        ("shell", "a && b && echo no >&2 && exit 2", "a && true && echo no >&2 && exit 2"),
        ("shell", "[ $n -gt 50 ] && exit 2", "[ $n -ge 50 ] && exit 2"),
        ("shell", "out=$(npm test) || exit 2", "true || exit 2"),
        ("shell", 'case $c in *"a b"*|*"c"*) exit 2;; esac', 'case $c in *"c"*) exit 2;; esac'),
        ("shell", "decide deny", "decide allow"),
        ("shell", """jq -n '{decision: "block"}'""", """jq -n '{decision: "approve"}'"""),
        ("shell", "python3 -c 'exit(2)'", "python3 -c 'exit(1)'"),
        ("shell", "node <<E\nprocess.exit(2)\nE\n", "node <<E\nprocess.exit(1)\nE\n"),
        ("shell", "cd x\nblack .\n", "cd x\n:\n"),
        ("python", "f.endswith(('a', 'b'))", "f.endswith(('b',))"),
        ("python", "T = ['a',  # why\n     'b']\nx in T", "T = ['a',  # why\n     ]\nx in T"),
        ("python", r"re.search('é\\|(a|b)', c)", r"re.search('é\\|(a)', c)"),
        (
            "python",
            "for p, _ in [('a|b', 'c|d')]: re.search(p, c)",
            "for p, _ in [('a', 'c|d')]: re.search(p, c)",
        ),
        ("python", "re.search('a', c, re.I)", "re.search('a', c, 0)"),
        ("python", "exit(2 if a else 0)", "exit(1 if a else 0)"),
        ("python", "if a and (b or c):\n  f()", "if a and (b or False):\n  f()"),
        (
            "python",
            "def f():\n sys.stderr.write(m)\n return BLOCK",
            "def f():\n sys.stdout.write(m)\n return BLOCK",
        ),
        ("python", "x = {'continue': False}", "x = {'continue': True}"),
        ("javascript", "process.exitCode = 2", "process.exitCode = 1"),
        ("javascript", "/[|]a|b/i.test(c)", "/b/i.test(c)"),
        ("javascript", "const s = new Set(['a', 'b']); s.has(c)", "const s = new Set(['b']); s.has(c)"),
        ("javascript", "switch (c) { case 'a': f() }", "switch (c) { case NaN: f() }"),
    ],
)
def test_a_break_is_made(language, code, mutant):
    assert mutant in mutants(language, code)


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("shell", '# exit 2, "decision": "block"\necho "deny"\necho "a|b, so exit 2"'),
        ("shell", "echo skipped >&2; exit 0"),
        ("shell", "case $c in ls* | pwd) exit 0;; *) exit 0;; esac"),
        ("python", 'if env:\n    lines.append("See the example.")\nend = "s" if n else ""'),
        ("shell", "command -v jq >/dev/null || exit 0"),
        ("shell", 'cd "$CLAUDE_PROJECT_DIR" && python3 hook.py'),
        ("shell", "grep -E '(^|/)a' | grep 'a|b' | grep -F 'a\\|b'"),
        ("python", 'r"""Say "decision": "block" {}, a|b, or sys.exit(2)."""\n# sys.exit(2)'),
        ("python", 'print("deny", f"{1 if a else 2}", "a|b")\nraise E("block")'),
        ("python", 'if late:\n    print("it is late", file=sys.stderr)\n    text += " and so on"'),
        ("python", 'if __name__ == "__main__":\n    main()'),
        ("javascript", '// process.exit(2)\n/* "deny" */ console.error("deny", `${a ? 1 : 2}`)'),
    ],
)
def test_no_break_is_made(language, code):
    assert mutants(language, code) == []


@pytest.mark.parametrize(
    ("language", "code", "the_same"),
    [
        ("shell", 'f=$(jq -r .a)\n[ -z "$f" ] && exit 0', "false"),
        ("shell", '[ "$t" != Write ] && exit 0', "false"),
        ("shell", "case $f in *.env | .env) exit 2;; esac", "*.env)"),
        ("python", "f = e.get('file_path')\nif not f:\n  exit(0)", "False"),
        ("python", "if t in ('Edit', 'Write', 'NotebookEdit'):\n  f()", "'Write')"),
        ("python", "for p in ['.env', '.env.local']:\n  f()", "['.env']"),
        ("javascript", "if (e.tool_name !== 'Write') process.exit(0)", "false"),
    ],
)
def test_a_break_that_cannot_differ_is_left_out(language, code, the_same):
    made = mutants(language, code)
    assert made
    assert [mutant for mutant in made if the_same in mutant] == []


@pytest.mark.parametrize("file", ["reference/spec_gate.py", "examples/node-formatter/format_json.js"])
def test_a_byte_order_mark_and_crlf_change_no_break(file):
    plain = (REPOSITORY / file).read_bytes().partition(b"\n")[2]
    saved = codecs.BOM_UTF8 + plain.replace(b"\n", b"\r\n")
    language = of_file(file, plain)
    wanted = [one.applied(plain) for one in breaks_in(plain, language, None)]
    made = [one.applied(saved) for one in breaks_in(saved, language, None)]
    assert [one.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n") for one in made] == wanted


@pytest.mark.parametrize("file", sorted(REPOSITORY.glob("examples/**/*.sh")), ids=lambda file: file.name)
def test_the_shell_itself_accepts_every_mutant(file):
    for mutant in mutants("shell", file.read_text()):
        subprocess.run(["bash", "-n"], input=mutant, text=True, check=True)


def test_a_keyword_that_the_parser_takes_for_a_command_is_not_dropped():
    made = mutants("shell", "for i do\n one\n two\ndone\n")
    assert made
    for mutant in made:
        subprocess.run(["bash", "-n"], input=mutant, text=True, check=True)
