import argparse
import os
import platform
import re
from collections.abc import Iterable
from pathlib import Path

import psutil

from rig import HOSTS
from rig.programs import fetch_all
from rig.selection import select

from . import suites
from .sampling import FULL, QUICK


def hardware() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return (
        f"{model[1] if model else platform.machine()}, {os.cpu_count()} cores, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB; {platform.system()}; "
        f"Python {platform.python_version()}; load {os.getloadavg()[0]:.1f}"
    )


def section(title: str, rows: Iterable[str]) -> None:
    print(f"\n{title}", flush=True)
    for row in rows:
        print(row, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="nox -s bench --")
    parser.add_argument("--quick", action="store_true", help="only check that it runs")
    args = select(parser, suites)
    effort = QUICK if args.quick else FULL
    fetch_all()
    print(hardware())
    if args.quick:
        print("A quick run has too few samples for its figures to mean anything.")
    for name, suite in args.plugins.items():
        for major in args.majors:
            section(f"{name} in OpenCode {HOSTS[major]}", suite.in_host(major, effort))
        if hasattr(suite, "alone"):
            section(f"{name} without a host", suite.alone(effort))


main()
