"""An implementation as a subject: its plan, the launch matrix, fuzzing and mutation."""
