import json
import shutil
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

import pytest

from harness import BUILD, LIBRARY, ROOT, environment

HERE = Path(__file__).parent
SOURCE = ROOT / "src/python"
ASK = "import sysconfig as s; print(s.get_path('include'), s.get_config_var('Py_GIL_DISABLED'))"


def make_package(site, interpreter):
    """The package around this build's library, which a wheel would compile anew."""
    folder = site / "gputime"
    shutil.copytree(SOURCE / "gputime", folder)
    shutil.copy(LIBRARY, folder)
    shutil.copy(BUILD / "gputime", folder)
    headers, no_gil = subprocess.check_output([interpreter, "-c", ASK], text=True).split()
    flags = ["-shared", "-fPIC", "-O1", "-Wall", "-Wextra", "-Werror"]
    flags += [] if no_gil == "1" else ["-DPy_LIMITED_API=0x030a0000"]
    flags += [f"-I{path}" for path in (ROOT / "src", ROOT / "include", headers)]
    subprocess.run(["cc", *flags, *SOURCE.glob("*.c"), "-o", folder / "_core.so"], check=True)
    return site


@pytest.fixture(scope="session")
def package_for(tmp_path_factory):
    made = {}

    def package_for(interpreter):
        if interpreter not in made:
            made[interpreter] = make_package(tmp_path_factory.mktemp("site"), interpreter)
        return made[interpreter]

    return package_for


@pytest.fixture(scope="session")
def package(package_for):
    return package_for(sys.executable)


def program(code):
    return "from prelude import *\n" + textwrap.dedent(code)


@pytest.fixture
def python(run, package_for):
    """Runs code after `from prelude import *`, by default with no preload."""

    def python(code, *, preload=False, interpreter=sys.executable, **settings):
        if not Path(interpreter).exists():
            pytest.skip(f"there is no {interpreter}")
        result = run(
            [interpreter, "-c", program(code)],
            preload=preload,
            PYTHONPATH=f"{package_for(interpreter)}:{HERE}",
            PYTHONMALLOC="debug",
            **settings,
        )
        result.said = [json.loads(line) for line in result.stdout.splitlines()]
        return result

    return python


@pytest.fixture
def started(tmp_path, package):
    """Starts such code under the preload, and returns once it has said something."""
    processes = []

    def started(code, **settings):
        folder = Path(tempfile.mkdtemp(dir=tmp_path))
        (folder / "train.py").write_text(program(code))
        process = subprocess.Popen(
            [sys.executable, "train.py"],
            env=environment(folder, GPUTIME_DIR=None, PYTHONPATH=f"{package}:{HERE}", **settings),
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        processes.append(process)
        process.said = json.loads(process.stdout.readline())
        return process

    yield started
    for process in processes:
        process.kill()
        process.communicate()
