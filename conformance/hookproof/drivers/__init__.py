"""Drivers deliver a step and observe. They never decide a verdict."""
