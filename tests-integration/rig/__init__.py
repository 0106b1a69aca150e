"""Real OpenCode (1.x or 2.x) in a throwaway home, driven by a scripted model on loopback.

with Box(2) as box:
    box.install("bash-guard")
    print(box.run(box.shell("cat notes.txt")))  # one tool result per call
"""

from .box import Box
from .model import Call, Step, failure, say, script
from .programs import HOSTS, conda_program, npm_package
from .server import Server
from .tui import Tui
from .venvs import make_venv
from .waiting import wait

__all__ = [
    "HOSTS",
    "Box",
    "Call",
    "Server",
    "Step",
    "Tui",
    "conda_program",
    "failure",
    "make_venv",
    "npm_package",
    "say",
    "script",
    "wait",
]
