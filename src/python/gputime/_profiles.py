"""The profile as data: this process's, or one from a file."""

import json
import os
import subprocess
from pathlib import Path
from typing import cast

from gputime import _core
from gputime._types import Profile

COMMAND = Path(__file__).with_name("gputime")
# As long as print_summary() gives the GPU to finish what has been launched.
PENDING_WORK_SECONDS = 0.25


class ProfileError(ValueError):
    """A file is not a profile that this release can read."""


def snapshot() -> Profile:
    """This process's profile so far, in the form of the JSON file."""
    text = _core.report(_core.JSON, PENDING_WORK_SECONDS)
    if text is None:
        raise RuntimeError("there is no profile, since GPUTIME_ENABLE is 0")
    return cast(Profile, json.loads(text))


def _report(path: str, *options: str, given: bytes = b"") -> bytes:
    result = subprocess.run(
        [COMMAND, "report", *options, "--", path], input=given, capture_output=True, check=False
    )
    if result.returncode != 0:
        raise ProfileError(result.stderr.decode(errors="replace").removeprefix("gputime: ").strip())
    return result.stdout


def load(path: str | os.PathLike[str]) -> Profile:
    """The profile in that file, or the merged profile of the newest job in that folder."""
    name = os.fsdecode(path)
    if os.path.isdir(name):
        return cast(Profile, json.loads(_report(name, "--format", "json")))
    content = Path(name).read_bytes()
    # The command's reader knows every way in which a profile can be damaged.
    try:
        _report("-", given=content)
    except ProfileError as error:
        raise ProfileError(f"{name}: {str(error).removeprefix('-: ')}") from None
    return cast(Profile, json.loads(content))
