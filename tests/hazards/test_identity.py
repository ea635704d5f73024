"""What a profile says of its process: its title, its parent, its rank, and whether it lives."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from harness import unsanitized

HERE = Path(__file__).parent
PYTHON = [sys.executable, "-S"]
SLURM = {"SLURM_PROCID": 0, "SLURM_NTASKS": 1, "SLURM_JOB_ID": 5}


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "secret_folder"
    (folder / "package").mkdir(parents=True)
    shutil.copy(HERE / "python_program.py", folder)
    for name in ("train.py", "package/__main__.py", "package/serve.py"):
        (folder / name).write_text("import python_program\npython_program.work()\n")
    return folder


@pytest.mark.parametrize(
    ("words", "title"),
    [
        ("{}/train.py", "train.py"),
        ("-u -W ignore -Xutf8 -X faulthandler -- {}/train.py", "train.py"),
        ("--check-hash-based-pycs never -uB {}/train.py", "train.py"),
        ("-m package", "package"),
        ("-um package.serve", "package.serve"),
        ("-mpackage", "package"),
        ("{}/package/", "package"),
        ("-c __import__('train')", Path(sys.executable).name),
    ],
)
def test_python_is_titled_by_its_script_or_module(run, project, words, title):
    result = run([*PYTHON, *words.format(project).split(), "hunter2"], PYTHONPATH=project)
    assert result.profile["process"]["command"] == title
    assert result.stderr.startswith(f"gputime: {title} ")
    written = json.dumps(result.profile) + result.stderr + result.profile_paths[0].name
    assert "hunter2" not in written and "secret_folder" not in written


def family(live, *arguments, **settings):
    """The parent's pid, and its workers' processes in the order of their launches."""
    result = live([*PYTHON, HERE / "python_program.py", "ranked_workers", *arguments], **settings)
    profiles = sorted(result.profiles, key=lambda profile: profile["totals"]["launches"])
    return int(result.stdout), [profile["process"] for profile in profiles]


@unsanitized("Python's workers are slow to start under one")
@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
@pytest.mark.parametrize("when", ["before", "after"])
def test_worker_that_sets_its_rank_has_it(live, method, when):
    parent, workers = family(live, method, when, **SLURM)
    assert [(w["rank"], w["world_size"], w["rank_inherited"]) for w in workers] == [
        (0, 2, False),
        (1, 2, False),
    ]
    assert {(w["command"], w["parent_pid"], w["worker"]) for w in workers} == {
        ("python_program.py", parent, True)
    }
    assert len({w["job"] for w in workers}) == 1


def test_worker_that_sets_no_rank_is_known_to_have_its_parents(live):
    _, workers = family(live, "fork", "never", **SLURM)
    assert [(w["rank"], w["rank_inherited"]) for w in workers] == [(0, True), (0, True)]


def test_rank_set_for_a_child_is_not_the_parents(run):
    code = "import os, python_program as p; os.environ['RANK'] = '2'; p.work(); "
    result = run([*PYTHON, "-c", code + "os.environ['RANK'] = '3'"], PYTHONPATH=HERE)
    assert (result.profile["process"]["rank"], result.profile["process"]["worker"]) == (2, False)
