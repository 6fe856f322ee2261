"""The rules of `check`: one file for each section of the manual."""
