"""OpenCode's config files, and the plugins that they list."""

from .places import global_options

__all__ = ["global_options"]
