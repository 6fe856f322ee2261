"""Find the places where a piece of code can be broken. Offsets count bytes."""
