"""Naming a plugin class so that the worker can find it: `module:Class` or `/file.py:Class`."""

import importlib
import importlib.util
import os
import sys
from types import ModuleType
from typing import Any

_FILE = "plugin file "


def target_of(plugin: type) -> str:
    where = plugin.__module__
    if where == "__main__" or where.startswith(_FILE):
        where = os.path.abspath(str(sys.modules[where].__file__))
    return f"{where}:{plugin.__name__}"


def resolve(target: str) -> Any:
    where, _, name = target.rpartition(":")
    module = _run_file(where) if os.path.isabs(where) else importlib.import_module(where)
    return getattr(module, name)


def _run_file(path: str) -> ModuleType:
    """Its folder stays off `sys.path`: it may be a project, whose files must not shadow modules."""
    name = _FILE + path
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None or spec.loader is None:
        raise ImportError(f"{path} is not a .py file")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
