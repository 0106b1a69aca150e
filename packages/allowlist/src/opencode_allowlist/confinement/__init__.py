"""Has the kernel hold the agent's shell to the denied and read-only entries."""

from .explanation import SIGNS, explain
from .probing import Confinement, probe

__all__ = ["SIGNS", "Confinement", "explain", "probe"]
