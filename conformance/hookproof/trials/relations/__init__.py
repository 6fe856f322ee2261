"""One file for each relation, with the rules that it finds. The catalogue loads every file here."""
