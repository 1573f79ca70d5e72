"""Starts and ends the ``sowcast`` command, which ``python -m sowcast`` also stands for."""

import atexit
import gc
import os
import sys

_OBJECTS_BETWEEN_COLLECTIONS = 200_000
"""More than the imports make. At Python's own 700, collecting is a fifth of a small run's time."""


def start() -> int:
    """Run the command that was typed, in a process of its own."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    status: int | None = None

    @atexit.register
    def leave() -> None:
        """The first to be registered runs last. All that follows is taking the modules apart."""
        if status == 0:
            sys.stdout.flush()
            os._exit(0)

    from sowcast.cli import main

    status = main()
    return status


if __name__ == "__main__":
    raise SystemExit(start())
