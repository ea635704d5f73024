"""What the tests of stacks share: their programs, and the Pythons to run them with."""

import sys
from pathlib import Path

import pytest

from harness import ROOT

HERE = Path(__file__).parent
LIBRARY_PATH = {"PYTHONPATH": HERE / "site-packages", "PYTHONDONTWRITEBYTECODE": 1}
OWN_VERSION = "{}.{}".format(*sys.version_info)
VERSIONS = ["3.10", "3.11", "3.12", "3.13", "3.14"]


def python(version):
    """scripts/setup.sh installs the other versions."""
    path = ROOT / ".deps/pythons" / version / "bin/python"
    if not path.exists() and version != OWN_VERSION:
        pytest.skip(f"Python {version} is not in .deps/pythons")
    return path if path.exists() else Path(sys.executable)


def program(name, *arguments, version=OWN_VERSION):
    return [python(version), HERE / "programs" / name, *arguments]


def line_of(path, tag):
    """The file's name, and the number of the line whose comment is that tag."""
    path = HERE / "programs" / path
    endings = (f"# {tag}", f"/* {tag} */")
    lines = enumerate(path.read_text().splitlines(), start=1)
    (number,) = (number for number, line in lines if line.endswith(endings))
    return path.name, number


def place(frame):
    return frame["file"], frame["line"]
