"""Generate JSON documents, most of them valid, with no leading byte order mark and far from every limit."""

from hookproof.conform.fuzz.choices import Choices

_DEEPEST = 6
_BLANKS = ["", "", "", " ", "\n", "\t", "\r\n", "  "]
_WORDS = ["a", "b", "", "0", "1", "10", "-1", "01", "__proto__", "constructor", "toJSON", "NaN", "1.5", "-0"]
_CHARACTERS = (
    "ae0 \"\\/:,[]{}'&%$\b\t\n\f\r\0\x0b\x1f\x7f\x80\x85\xa0é\u0301汉\u2028\u2029\ufeff\ufffd😀\U0010fffd"
)
_SHORT_ESCAPES = dict(zip('"\\/\b\t\n\f\r', '"\\/btnfr', strict=True))
_EDGES = [0, 1, 2**31, 2**32, 2**53, 2**63, 2**64, 10**21, 10**309]
# A character from U+DC80 stands for a byte that is not UTF-8.
_DAMAGE = [
    *("", ",", ":", '"', "\\", "[", "]", "{", "}", "0", "-", "+", ".", ".0", "e1", "E-2", "x", "'", "NaN"),
    *("Infinity", "//", "/**/", "\n", "\t", "\0", "\f", "\xa0", "\\ud800", "\\udfff", "\\u12", "\\x41"),
    *("\udcff", "\udcc3", "\udcc0\udc80", "\udced\udca0\udc80"),
]


def document(choices: Choices) -> str:
    text = _value(choices, 0)
    if choices.chance(0.3):
        at = choices.below(len(text) + 1)
        text = text[:at] + choices.pick(_DAMAGE) + text[at + choices.below(2) :]
    return f" {text}" if text.startswith("\ufeff") else text


def _value(choices: Choices, depth: int) -> str:
    def item() -> str:
        return _value(choices, depth + 1)

    def member() -> str:
        return f"{_string(choices)}{choices.pick(_BLANKS)}:{item()}"

    more = 0.8 / (1 + depth / 2)
    match choices.below(8 if depth < _DEEPEST else 4):
        case 0:
            text = choices.pick(["null", "true", "false"])
        case 1:
            text = _integer(choices)
        case 2 | 3:
            text = _string(choices)
        case 4 | 5:
            text = f"[{','.join(choices.many(item, more))}{choices.pick(_BLANKS)}]"
        case _:
            text = f"{{{','.join(choices.many(member, more))}{choices.pick(_BLANKS)}}}"
    return f"{choices.pick(_BLANKS)}{text}{choices.pick(_BLANKS)}"


def _integer(choices: Choices) -> str:
    return choices.pick(["", "-"]) + str(abs(choices.pick(_EDGES) + choices.pick([0, 1, -1, 7])))


def _string(choices: Choices) -> str:
    word = choices.pick(_WORDS) if choices.chance(0.5) else ""
    return '"' + word + "".join(choices.many(lambda: _character(choices), 0.3 if word else 0.75)) + '"'


def _character(choices: Choices) -> str:
    character = chr(choices.below(0xD800)) if choices.chance(0.1) else choices.pick(_CHARACTERS)
    units = character.encode("utf-16-be").hex(" ", 2).split()
    spellings = [] if character < " " or character in '"\\' else [character]
    spellings += [f"\\{_SHORT_ESCAPES[character]}"] if character in _SHORT_ESCAPES else []
    spellings += ["".join(f"\\u{case(unit)}" for unit in units) for case in (str.lower, str.upper)]
    return choices.pick(spellings)
