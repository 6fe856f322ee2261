"""Whom a hook's message is written for. Only English is understood, and a doubt counts as no."""

import re

from hookproof.check.vocabulary import REFUSAL
from hookproof.util.lazy_pattern import lazy_pattern


def _any(*patterns: str) -> re.Pattern[str]:
    return lazy_pattern("|".join(patterns), re.IGNORECASE | re.MULTILINE)


_CLAUSE = r"(?:^[^\w(]*|[.!:;,\]] +| [-–—]+ )(?:(?:please|now|then|first|also|and|so) )*"
_VERBS = (
    "add|apply|ask|bump|call|change|check|cite|commit|confirm|consult|create|delete|document|edit|explain|fill"
    "|finish|fix|follow|go|keep|leave|look|mention|move|note down|open|pass|pin|put|quote|read|rebuild"
    "|record|regenerate|remove|rename|replace|reproduce|re-?run|resolve|review|run|see|split|start|switch|tick"
    "|tidy|treat|try|update|use|validate|verify|wait|work|wrap|write"
)
# After a verb, these show that it is a noun, as in "Check passed" or "Update available".
_AFTER_A_NOUN = (
    r"\w+ed\b|(?:complete|done|ok|available|results?|of|is|was|has|tool|call|event|hook)\b|[\d<]"
    r"|\S+ (?:passed|failed|succeeded|ok)\b"
)
_ORDER = _any(
    rf"{_CLAUSE}(?:{_VERBS}) (?!{_AFTER_A_NOUN})\S+(?: \S|\.$)",
    rf"{_CLAUSE}(?:always|never|prefer|avoid|remember|consider|ensure|(?:be|make) sure|do not|don't) \S",
    r"\byou (?:must|should|need to|have to)\b",
)
_THE_MODEL = r"(?:claude(?![ -]code|\.\w)|(?:the )?(?:model|assistant|agent))"
_TO_THE_MODEL = _any(
    rf"\b(?:tip|note|hint|reminder|instructions?|context|rules?) (?:for|to) {_THE_MODEL}",
    r"^\W*(?:claude|assistant)[:,] ",
    r"\b(?:ask|tell|check with|confirm with) the user\b|\bthe user (?:is|has|wants|asks|said)\b",
    r"\bbefore (?:you (?:stop|finish|answer|respond|reply)|(?:stopp|finish|answer|respond|reply)ing)\b",
    r"\b(?:carry on|continue|proceed|go on) with the (?:request|task)|<system-reminder>",
    rf"{_CLAUSE}(?:(?:keep|continue) working|(?:do not|don't) stop(?: yet|[.!]| until))",
)
_TO_A_PERSON = _any(
    r"(?<![\w/.>])/[a-z-]+\b(?![/.])",  # a slash command
    r"\b(?:installed|install it|enabled?|disabled?|configured?)\b",
    r"\b(?:restart|press|click|log ?in|sign in|browser|break)\b",
    r"\b(?:ask|tell) claude\b|\bclaude (?:will|ran|wrote|just|\w+ed|\w+s)\b|skip|not (?:found|set)\b",
)
_ABOUT_THE_PROMPT = _any(
    r"\b(?:prompts?|message|re-?send|send|sent|re-?submit|submit|rephrase|reword|retype)\b",
    r"\b(?:pasted?|(?:try|ask) again)\b",
    r"\b(?:secrets?|passwords?|keys?|tokens?|credentials?)\b",
)
_POLICY = _any(
    r"\b(?:cannot|can't|may not|frozen|closed|rejected)\b",
    r"\b(?:needs?|require[sd]?|only|policy|approv\w+|tickets?)\b",
)
_LABELLED_AS_ADVICE = _any(r"^\W*(?:reminder|tip|hint|note|fyi|context)\W*[:\]]")
_RULE = _any(r"\b(?:always|never|must|prefer)\b")
_LOCATION = _any(r"\bline \d+|\.[a-z]\w{0,5}(?::\d+[:\s]|\(\d+,\d+\))")
_FINDING = _any(
    r"\b(?-i:[A-Z]{1,4}\d{3,4}|FAIL|FAILED)\b|(?:error|warning):|^not ok\b|[✗✖✘]",
    r"\bexpected\b.*\b(?:got|but)\b",
)
_POINTER = _any(r"\b(?:above|below|listed|these|following|see (?:the )?output)\b")
_COMPLAINT = _any(r"\b(?:fail\w*|missing|still|not yet|remain\w*|unfinished|incomplete|open|pending)\b")
_ALL_IS_WELL = _any(r"\b(?:no|none|nothing|0|all|ok|done|clean|passed|skip\w*)\b")
_NOTHING_TO_DO = _any(r"\b(?:no|none|nothing|debug|allow\w*|ignor\w+|fine|safe|good)\b")
_FEW_WORDS = 5
_OWN_DOINGS = _any(
    r"^\W*(?:[\w-]+[\]:] *)?\w+(?:ing|ed)\b|\w(?:ed|\.\.\.|…)\W*$",
    r"^\s*[=#*_-]{2}|:$",  # a heading
    r"\b(?:done|ok|complete|ready|success\w*|up.to.date)\b",
    r"\b(?:exit|return) ?(?:code|status)\W+\d+\W*$",
)
_INTENT = r"\b(?:tells?|reminds?|warns?|informs?|nudges?|notif(?:y|ies)|shows?|for|to) "


def instructs(text: str) -> bool:
    """For "Add a migration." and "Prefer pnpm here.", but not for what only a person can do."""
    return addresses_the_model(text) or bool(_ORDER.search(text) and not _TO_A_PERSON.search(text))


def addresses_the_model(text: str) -> bool:
    """For "Tip for Claude", "ask the user" and "before you finish", which no person would be told."""
    return bool(_TO_THE_MODEL.search(text))


def states_a_rule(text: str) -> bool:
    """For "Always write the test first"."""
    return bool(_RULE.search(text)) and instructs(text)


def informs(text: str) -> bool:
    """For "The default branch is trunk.", a sentence that is neither a log line nor about a failure."""
    line = text.strip().partition("\n")[0]
    is_a_sentence = re.fullmatch(r"[A-Z]\S*( \S+){4,}[^.]\.", line)
    return bool(is_a_sentence) and not (
        reports_progress(line) or _TO_A_PERSON.search(line) or complains(line)
    )


def is_news(text: str) -> bool:
    """For a few words that are no log line, and do not say that there was nothing to do."""
    lines = [line for line in text.splitlines() if len(line.split()) >= _FEW_WORDS]
    is_routine = _TO_A_PERSON.search(text) or _NOTHING_TO_DO.search(text)
    return not is_routine and any(not reports_progress(line) for line in lines)


def refuses_a_prompt(text: str) -> bool:
    """For a message that tells the user why the prompt was not sent."""
    states_a_policy = _POLICY.search(text) and not _LABELLED_AS_ADVICE.search(text)
    return bool(REFUSAL.search(text) or _ABOUT_THE_PROMPT.search(text) or states_a_policy)


def announces_a_block(text: str) -> bool:
    return bool(re.match(r"(?i)\W*(blocked|denied|refused|rejected)\b", text))


def locates_a_fault(text: str) -> bool:
    """For "app.py:3: unused import"."""
    return bool(_LOCATION.search(text))


def lists_findings(text: str) -> bool:
    """For what a linter, a compiler or a test runner prints about a fault."""
    return locates_a_fault(text) or bool(_FINDING.search(text))


def points_to_other_text(text: str) -> bool:
    """For "Fix the problems above"."""
    return bool(_POINTER.search(text))


def complains(text: str) -> bool:
    """For "3 tests still fail", but not for "no tests fail"."""
    return bool(_COMPLAINT.search(text)) and not _ALL_IS_WELL.search(text)


def reports_progress(line: str) -> bool:
    """For "Running the linter..." and "cache warmed"."""
    return bool(_OWN_DOINGS.search(line))


def author_means_the_model(source: str) -> bool:
    """For a script with a comment such as "Tell Claude about the faster runner"."""
    return bool(re.search(_INTENT + _THE_MODEL, source, re.IGNORECASE)) and not author_means_the_user(source)


def comment_means_the_model(source: str) -> bool:
    """Surer than that: a comment, and no message, says that the script tells the model something."""
    comments = re.findall(r'(?:^|\s)(?:# |// |""").*', source)
    telling = rf"\b(?:tells?|reminds?|informs?|nudges?|gives?) {_THE_MODEL}\b"
    return any(re.search(telling, one, re.IGNORECASE) for one in comments)


def author_means_the_user(source: str) -> bool:
    return bool(re.search(_INTENT + r"(?:the )?(?:user|developer|human|person|me)\b", source, re.IGNORECASE))
