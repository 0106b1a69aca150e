"""The command line of a plugin that has no script of its own. `Plugin.main` runs this."""

import sys

from ..targets import resolve
from . import command_line

target, *arguments = sys.argv[1:]
command_line(resolve(target))(arguments, prog_name=f"python {target.rpartition(':')[0]}")
