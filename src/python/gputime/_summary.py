"""Prints the summary, on a terminal or into a notebook's cell."""

import contextlib
import linecache
import os
import re
import sys
from typing import Any

from gputime import _core
from gputime._profiles import PENDING_WORK_SECONDS

# A cell's last kernels are usually still running when its code ends.
_CELL_WORK_SECONDS = 10.0


def _in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


def _print_in_cell(summary: str) -> None:
    """A kernel names each cell's file by a hash, so the lines in such files are spelled out."""
    print(summary, end="")
    cells = {os.path.basename(path): path for path in list(linecache.cache)}
    for file, line in dict.fromkeys(re.findall(r"\b(\d+\.py):(\d+)", summary)):
        if file in cells:
            print(
                f"{file}:{line} is in a cell: {linecache.getline(cells[file], int(line)).strip()}"
            )


def print_summary() -> bool:
    """Write the summary and the profile now. False if that was not done in time."""
    if _in_notebook():
        try:
            _print_in_cell(_core.report(_core.SUMMARY_AND_FILES, PENDING_WORK_SECONDS) or "")
        except TimeoutError:
            return False
        return True
    # The library writes straight to the descriptors, and would overtake buffered lines.
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(AttributeError, OSError, ValueError):
            stream.flush()
    return _core.print()


def report_if_interrupted() -> None:
    """For atexit. After Ctrl-C Python kills itself, and so runs none of C's exit handlers."""
    interactive = hasattr(sys, "ps1")
    if isinstance(getattr(sys, "last_value", None), KeyboardInterrupt) and not interactive:
        _core.interrupted()


def load_ipython_extension(shell: Any) -> None:
    """`%load_ext gputime` calls this, and adds `%%gputime`."""

    def gputime(line: str, cell: str) -> None:
        """Run the cell, and show its report. The process's profile starts afresh with it."""
        if line.strip():
            raise ValueError(f"%%gputime takes no arguments, but was given {line.strip()!r}")
        _core.reset()
        outcome = shell.run_cell(cell)
        text = _core.report(_core.SUMMARY, _CELL_WORK_SECONDS if outcome.success else 0.0)
        _print_in_cell(text or "gputime: there is no profile, since GPUTIME_ENABLE is 0\n")
        # The traceback has been shown. This stops "Run all", as the cell would have by itself.
        error = outcome.error_before_exec or outcome.error_in_exec
        if error:
            raise _CellFailed(f"{type(error).__name__}: {error}") from None

    shell.register_magic_function(gputime, "cell")


class _CellFailed(Exception):
    def _render_traceback_(self) -> list[str]:
        return []
