"""Runs the gputime command that the package carries."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    command = Path(__file__).with_name("gputime")
    # Python ignores these two, and the program that `gputime run` starts would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execv(command, ["gputime", *sys.argv[1:]])
    except OSError as error:
        sys.exit(f"gputime: can't run {command}: {error.strerror}")


if __name__ == "__main__":
    main()
