"""What a hook's source suggests about its author's intent, where no launch can show it.

A hint decides between an error and a warning. It makes no finding alone.
"""

import re

from hookproof.check.vocabulary import BLOCK
from hookproof.trials.stimuli.trigger_words import without_text

_LOOKS_AT_FILES = re.compile(r"\b(git|glob|listdir|exists\w*|is_?(file|dir))\b|(\[|test) +(! +)?-[efsdx] ")


def means_to_block(source: str) -> bool:
    """For a guard: it has an `exit 2` or a `deny` somewhere."""
    return bool(BLOCK.search(source))


def exits_1_on_purpose(source: str) -> bool:
    """For a hook with its own `exit 1` or `sys.exit("reason")`."""
    return bool(re.search(r"""\b(exit|exitCode|return|SystemExit)[ (=]+(1\b|f?["'])""", source))


def looks_at_the_project(source: str) -> bool:
    """For a hook whose answer depends on files or on git, which a trial may not have as it expects."""
    return bool(_LOOKS_AT_FILES.search(without_text(source)))


def branches(source: str) -> bool:
    """For a hook that is meant to answer one way or another."""
    return bool(re.search(r"\b(if|case|while|for)\b(?! __name__)|\|\||&&", without_text(source)))
