import argparse
import sys

from rig import HOSTS, Box
from rig.programs import fetch_all
from rig.selection import select

from . import scenes
from .stage import SceneFailed, Stage, paint


def main() -> None:
    args = select(argparse.ArgumentParser(prog="nox -s demo --"), scenes)
    fetch_all()
    print("Real OpenCode in a throwaway home; a script stands in for the model.")
    for name, scene in args.plugins.items():
        print(f"\n{paint(name, 'bold')}: {scene.__doc__}")
        for major in args.majors:
            print(f"\n  {paint(f'OpenCode {HOSTS[major]}', 'bold')}", flush=True)
            with Box(major) as box:
                try:
                    scene.play(Stage(box))
                except SceneFailed as failure:
                    logs = box.log() + box.plugin_log()
                    sys.exit(f"{logs}\n{name} failed in OpenCode {HOSTS[major]}: {failure}")
    print(f"\n{paint('Every plugin did its work.', 'green')}")


main()
