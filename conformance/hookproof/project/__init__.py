"""Anybody's hooks: throw-away copies of a project, launch trials, and the user's own cases."""

CASES_FOLDER = "hook-tests"
