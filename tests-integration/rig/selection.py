"""The command line that the demo and the benchmark share: which plugins, in which hosts."""

import argparse
import importlib
import pkgutil
from types import ModuleType

from .programs import HOSTS


def select(parser: argparse.ArgumentParser, package: ModuleType) -> argparse.Namespace:
    """Parse the arguments. `plugins` maps each chosen name to its module in `package`."""
    known = [module.name.replace("_", "-") for module in pkgutil.iter_modules(package.__path__)]
    parser.add_argument("plugins", nargs="*", metavar="PLUGIN", help=", ".join(known))
    parser.add_argument("--host", type=int, choices=HOSTS, help="only this major version")
    args = parser.parse_args()
    if unknown := [name for name in args.plugins if name not in known]:
        parser.error(f"unknown plugin {unknown[0]!r}; choose from {', '.join(known)}")
    args.majors = [args.host] if args.host else list(HOSTS)
    args.plugins = {
        name: importlib.import_module(f"{package.__name__}.{name.replace('-', '_')}")
        for name in args.plugins or known
    }
    return args
