"""The distributions in a checkout, as their pyproject.toml files describe them."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

CHECKOUT = Path(__file__).parents[2]
PROTOCOL = "hook-protocol"
EXAMPLES = CHECKOUT / "shared" / PROTOCOL / "examples"


@dataclass(frozen=True)
class Package:
    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def metadata(self) -> dict[str, Any]:
        return _pyproject(self.folder)["project"]

    def requirements(self, extras: bool = False) -> list[str]:
        """What it needs from an index, which is everything but this project's own packages."""
        optional = self.metadata.get("optional-dependencies", {}).values() if extras else []
        groups = [self.metadata["dependencies"], *optional]
        return [line for group in groups for line in group if not line.startswith("opencode-")]

    def wheel(self, folder: Path) -> Path:
        [found] = folder.glob(f"opencode_{self.name.replace('-', '_')}-*.whl")
        return found


def workspace(root: Path = CHECKOUT) -> dict[str, Package]:
    """Every package, by the name of its folder."""
    members = _pyproject(root)["tool"]["hatch"]["envs"]["default"]["workspace"]["members"]
    files = [file for member in members for file in sorted(root.glob(f"{member}/pyproject.toml"))]
    return {file.parent.name: Package(file.parent) for file in files}


def _pyproject(folder: Path) -> dict[str, Any]:
    return tomllib.loads((folder / "pyproject.toml").read_text())
