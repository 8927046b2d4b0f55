"""The command as a process: `craspell`, or `python -m craspell`, which is how `accelerate launch` starts it."""

import os
import sys
from contextlib import suppress
from threading import RLock

from tqdm import tqdm

from craspell.cli import main


def start() -> None:
    tqdm.set_lock(RLock())  # its default lock is a named semaphore, which `os._exit` would leak
    status = main()
    if sys.argv[1] in ("check", "correct"):
        # They leave no file open, and finalizing torch and transformers would add a second to each run.
        with suppress(OSError):  # `main` has reported it
            sys.stdout.flush()
        os._exit(status)
    sys.exit(status)


if __name__ == "__main__":
    start()
