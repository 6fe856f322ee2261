"""Cases as data: their types, and the reader of case files."""
