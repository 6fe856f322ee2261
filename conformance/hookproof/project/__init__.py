"""A user's folder as a subject: its workspaces, its own cases, and the event that `fire` sends."""

CASES_FOLDER = "hook-tests"
