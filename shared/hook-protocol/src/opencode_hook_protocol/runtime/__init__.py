"""The worker: one process that runs the plugins of an OpenCode process."""
