import os
from functools import partial

import pytest

pytest.register_assert_rewrite("harness")

import harness  # noqa: E402

# LeakSanitizer can crash on the thread-local block of libdw, which the command opens at run time.
os.environ["ASAN_OPTIONS"] = os.environ.get("ASAN_OPTIONS", "") + ":intercept_tls_get_addr=0"


@pytest.fixture
def run(tmp_path):
    """run(command, **settings) gives a harness.Run; see harness.run_in and harness.environment."""
    return partial(harness.run_in, tmp_path)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """With several workers, each file stays on one, so that its fixtures are made once. The tests
    of the scripts share one too: each configures the build folder, which Meson locks."""
    if config.pluginmanager.hasplugin("xdist"):
        for item in items:
            configures = item.path.parent.name in ("scripts", "bench")
            item.add_marker(pytest.mark.xdist_group("scripts" if configures else item.path.stem))
