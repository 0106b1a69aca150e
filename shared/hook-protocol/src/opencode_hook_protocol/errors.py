"""The error that people read."""


class PluginError(Exception):
    """A fault whose message names the cause and the fix. It is shown without a traceback."""
