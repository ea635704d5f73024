"""Installs the package as its users do, which needs the package index."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness import ROOT, unsanitized

pytestmark = unsanitized("pip builds a library of its own")

SOURCES = [
    "LICENSE",
    "include",
    "meson.build",
    "meson_options.txt",
    "pyproject.toml",
    "src",
    "subprojects",
]


def copy_sources(source):
    """Without scripts/find-cuda, and so without this machine's toolkit."""
    source.mkdir(exist_ok=True)
    # A subproject that an earlier build unpacked may be out of date.
    unpacked = shutil.ignore_patterns("jansson-*[0-9]", "packagecache")
    for name in SOURCES:
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, source / name, ignore=unpacked)
        else:
            shutil.copy(ROOT / name, source)
    return source


def install(python, source, target):
    pip = [python, "-m", "pip", "install", "--quiet", "--no-cache-dir", "--target", target, source]
    subprocess.run([*pip, "--config-settings=setup-args=-Doptimization=0"], check=True)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    source = copy_sources(tmp_path_factory.mktemp("source"))
    target = tmp_path_factory.mktemp("site")
    install(sys.executable, source, target)
    shutil.rmtree(source)
    return target


def test_the_package_is_typed_and_needs_no_other(site):
    (info,) = site.glob("gputime-*.dist-info")
    assert "Requires-Dist" not in (info / "METADATA").read_text()
    assert "-abi3-" in (info / "WHEEL").read_text()
    assert {path.name for path in site.iterdir()} == {"bin", "gputime", info.name}
    for source in (ROOT / "src/python/gputime").glob("*.*"):
        assert (site / "gputime" / source.name).read_bytes() == source.read_bytes()


def test_its_command_profiles_a_tinygrad_loop(run, site):
    loop = Path(__file__).with_name("tinygrad_loop.py")
    result = run(
        [site / "bin/gputime", "run", sys.executable, loop],
        preload=False,
        virtual_clock=False,
        PYTHONPATH=site,
        DEV="CUDA:PTX",
        PARALLEL=0,
        CACHELEVEL=0,
    )
    assert result.stdout == f"{site}/gputime/__init__.py\n"
    profile = result.profile
    assert profile["totals"]["launches"] == result.ledger["launches"]
    for name in ("forward", "update"):
        assert result.region(name)["calls"] == 4
        assert result.region(name)["launches"] >= 4
        assert result.region(name)["gpu_ns"] > 0
    (tracker,) = profile["trackers"]
    assert (tracker["done"], tracker["samples"], profile["steps"]["count"]) == (4, 64, 4)
    assert [(timer["name"], timer["gpu_count"]) for timer in profile["timers"]] == [("forward", 4)]
    assert "Steps: 4," in result.prose


def test_free_threaded_python_installs_it_from_a_git_url_and_keeps_its_gil_off(run, tmp_path):
    python = ROOT / ".deps/pythons/3.14t/bin/python"
    if not python.exists():
        pytest.skip(f"there is no {python}")
    source = copy_sources(tmp_path / "source")
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for words in (["init", "--quiet"], ["add", "."], ["commit", "--quiet", "--message=Copy"]):
        subprocess.run([*git, *words], check=True)
    install(python, f"git+file://{source}", tmp_path / "site")
    code = "import gputime, sys\nwith gputime.region('r'): print(sys._is_gil_enabled())"
    result = run([python, "-c", code], preload=False, PYTHONPATH=tmp_path / "site")
    assert result.stdout == "False\n"
    assert result.region("r")["calls"] == 1
