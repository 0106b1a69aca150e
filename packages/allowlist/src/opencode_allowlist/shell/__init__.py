"""Which files a shell command would touch, and how. Nothing here knows the lists."""
