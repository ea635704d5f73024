import json
import shutil
import subprocess
import sys
import sysconfig
import textwrap
from pathlib import Path

import pytest

from harness import LIBRARY, ROOT

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def package(tmp_path_factory):
    """The package around this build's library, which a wheel would compile anew."""
    folder = tmp_path_factory.mktemp("site") / "gputime"
    source = ROOT / "src/python"
    shutil.copytree(source / "gputime", folder)
    shutil.copy(LIBRARY, folder)
    flags = [
        "-shared",
        "-fPIC",
        "-O2",
        "-Wall",
        "-Wextra",
        "-Werror",
        "-DPy_LIMITED_API=0x030a0000",
    ]
    includes = [
        f"-I{path}" for path in (ROOT / "src", ROOT / "include", sysconfig.get_path("include"))
    ]
    output = folder / "_core.abi3.so"
    subprocess.run(["cc", *flags, *includes, *source.glob("*.c"), "-o", output], check=True)
    return folder.parent


@pytest.fixture
def python(run, package):
    """Runs code after `from prelude import *`, by default with no preload."""

    def python(code, *, preload=False, **settings):
        program = "from prelude import *\n" + textwrap.dedent(code)
        result = run(
            [sys.executable, "-c", program],
            preload=preload,
            PYTHONPATH=f"{package}:{HERE}",
            PYTHONMALLOC="debug",
            **settings,
        )
        result.said = [json.loads(line) for line in result.stdout.splitlines()]
        return result

    return python
