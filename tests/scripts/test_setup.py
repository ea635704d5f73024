"""The installer, on a PATH that lacks Ninja and whose apt-get, sudo and id are stand-ins."""

import os
from pathlib import Path

import pytest
from script_runner import run_script, write_program

INSTALL = "apt-get install -y --no-install-recommends ninja-build"


class MachineWithoutNinja:
    def __init__(self, folder):
        self.bin = folder / "bin"
        self.bin.mkdir()
        self.build = folder / "build"
        self.log = folder / "log"
        self.log.touch()
        for directory in os.get_exec_path():
            for program in Path(directory).glob("*"):
                link = self.bin / program.name
                if program.name not in ("ninja", "sudo") and not link.is_symlink():
                    link.symlink_to(program.absolute())
        # Failing, so that the script stops before it builds anything.
        self.provide("apt-get", f'echo "apt-get $*" >>"{self.log}"; echo "E: refused"; exit 100')
        self.provide("id", "echo 1000")

    def provide(self, name, body):
        write_program(self.bin / name, body)

    def run(self, script):
        return run_script(script, PATH=self.bin, BUILD_DIR=self.build)


@pytest.fixture
def machine(tmp_path):
    return MachineWithoutNinja(tmp_path)


@pytest.mark.parametrize("script", ["demo", "test"])
@pytest.mark.parametrize("sudo", [None, "exit 1"], ids=["no sudo", "sudo wants a password"])
def test_without_the_right_to_install_the_exact_command_is_printed(machine, script, sudo):
    if sudo:
        machine.provide("sudo", sudo)
    result = machine.run(script)
    assert result.returncode == 1
    assert f"sudo apt-get update && sudo {INSTALL}" in result.stderr
    assert machine.log.read_text() == ""
    assert not machine.build.exists()


def test_root_installs_only_what_is_missing_and_sees_why_that_failed(machine):
    machine.provide("id", "echo 0")
    result = machine.run("demo")
    assert machine.log.read_text().splitlines() == ["apt-get update -qq", INSTALL]
    assert result.returncode == 1
    assert "E: refused" in result.stderr


def test_another_user_installs_through_sudo(machine):
    machine.provide("sudo", f'[ "$1" = -n ] && exit; printf "sudo " >>"{machine.log}"; exec "$@"')
    machine.run("demo")
    assert machine.log.read_text().splitlines() == ["sudo apt-get update -qq", f"sudo {INSTALL}"]


def test_without_apt_the_missing_packages_are_named(machine):
    (machine.bin / "apt-get").unlink()
    result = machine.run("demo")
    assert result.returncode == 1
    assert "install what Debian calls ninja-build" in result.stderr


def toolkit(folder, version):
    (folder / "include").mkdir(parents=True)
    (folder / "include/cuda.h").write_text(f"#define CUDA_VERSION {version}\n")
    return folder


def test_find_cuda_takes_the_first_headers_that_are_new_enough(tmp_path):
    old, new = toolkit(tmp_path / "old", 11080), toolkit(tmp_path / "new", 13000)
    assert run_script("find-cuda", CUDA_HOME=old, CUDA_PATH=new).stdout == f"{old}/include\n"
    assert run_script("find-cuda", "13", CUDA_HOME=old, CUDA_PATH=new).stdout == f"{new}/include\n"


def test_find_cuda_says_what_to_do_without_headers():
    result = run_script("find-cuda", "99")
    assert (result.returncode, result.stdout) == (1, "")
    assert "CUDA 99.0" in result.stderr
    assert "CUDA_HOME" in result.stderr
