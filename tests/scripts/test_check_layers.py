import pytest
from script_runner import run_script


def check(tmp_path, file, line):
    path = tmp_path / file
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#include <stdint.h>\n{line}\n")
    return run_script("check-layers", tmp_path)


@pytest.mark.parametrize(
    ("file", "line"),
    [
        ("base/log.c", '#include "base/log.h"'),
        ("base/log.c", '#include "gputime.h"'),
        ("base/log.c", "#include <sys/mman.h>"),
        ("state/ring.c", '#include "device/driver.h"'),
        ("interpose/dlsym.S", '#include "process/start.h"'),
    ],
)
def test_a_permitted_include_passes(tmp_path, file, line):
    result = check(tmp_path, file, line)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize(
    ("file", "line"),
    [
        ("base/log.c", '#include "profile/table.h"'),
        ("device/driver.h", '#  include "profile/table.h"'),
        ("state/ring.c", "#include <report/json.h>"),
        ("usage/spans.c", '#include "timing/events/alignment.h"'),
        ("cli/main.c", '#include "device/driver.h"'),
        ("base/log.c", '#include "../state/ring.h"'),
        ("base/log.c", '#include "base/../state/ring.h"'),
        ("state/ring.c", '#include "gpusim.h"'),
    ],
)
def test_a_forbidden_include_is_named_with_its_line(tmp_path, file, line):
    result = check(tmp_path, file, line)
    assert result.returncode == 1
    assert f"{file}:2: " in result.stderr


def test_a_new_layer_must_be_declared(tmp_path):
    result = check(tmp_path, "extras/thing.c", "")
    assert result.returncode == 1
    assert "extras/thing.c: not in a layer" in result.stderr


def test_a_folder_without_sources_does_not_pass(tmp_path):
    assert run_script("check-layers", tmp_path).returncode == 1
