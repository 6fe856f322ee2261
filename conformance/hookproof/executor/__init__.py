"""Everything that touches a cell's files and processes.

Standard library only, Python 3.9 and later: this package is also mounted into containers. Arguments and
results are plain JSON values, and bytes travel as text decoded with `surrogateescape`.
"""
