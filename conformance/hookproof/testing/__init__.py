"""Hook tests under pytest. `Hooks` is the type of the `claude_hooks` fixture."""

from hookproof.engine.observation import HandlerRun, Observation
from hookproof.testing.hooks import Hooks

__all__ = ["HandlerRun", "Hooks", "Observation"]
