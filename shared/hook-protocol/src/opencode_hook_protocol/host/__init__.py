"""What OpenCode does, as functions from its data to ours. Nothing here talks to it."""
