"""Tests compare the true text. What pytest then prints of it is masked."""

from collections.abc import Generator
from typing import Any

import pytest

from hookproof.util.masking import masked


@pytest.hookimpl(hookwrapper=True, tryfirst=True)  # pytest 7 may have a pluggy without `wrapper`
def pytest_runtest_makereport() -> Generator[None, Any, None]:
    report: pytest.TestReport = (yield).get_result()
    report.sections = [(title, masked(text)) for title, text in report.sections]
    if report.failed and (shown := masked(report.longreprtext)) != report.longreprtext:
        report.longrepr = shown
