"""Regular expressions that are compiled when first used. A run needs few of those that it imports."""

import re
from typing import Any, AnyStr, cast


class LazyPattern:
    def __init__(self, source: str | bytes, flags: int) -> None:
        self._source, self._flags = source, flags

    def __getattr__(self, name: str) -> Any:
        member = getattr(re.compile(self._source, self._flags), name)
        setattr(self, name, member)  # so later uses do not come here
        return member


def lazy_pattern(source: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """Use it through its methods: the functions of `re` do not take it."""
    return cast("re.Pattern[AnyStr]", LazyPattern(source, flags))
