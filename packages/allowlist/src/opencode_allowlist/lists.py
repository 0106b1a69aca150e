from .config import Config, load


class Lists:
    kept: object = None

    def __init__(self, directory: str, kept: object = None, *, restarted: bool = False) -> None:
        self._config = load(directory)

    def current(self) -> Config:
        return self._config

    def reload(self) -> None: ...

    def add(self, path: str, read_only: bool) -> None: ...
