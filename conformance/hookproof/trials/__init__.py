"""Trials: made-up events sent to one handler, with no case written. Start reading at relation.py."""
