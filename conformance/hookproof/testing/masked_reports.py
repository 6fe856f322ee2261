"""Tests compare the true text. What pytest then prints of it is masked."""

from collections.abc import Generator

import pytest

from hookproof.util.masking import masked


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport() -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    report.sections = [(title, masked(text)) for title, text in report.sections]
    if report.failed and (shown := masked(report.longreprtext)) != report.longreprtext:
        report.longrepr = shown
    return report
