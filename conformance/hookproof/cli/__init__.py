"""The commands. Each module has one, named `command`, and is imported only when it is used."""
