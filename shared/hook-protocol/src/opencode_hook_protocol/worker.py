"""The worker's entry point. Every launcher that was ever written names this module."""

from .runtime.worker import main

if __name__ == "__main__":
    main()
