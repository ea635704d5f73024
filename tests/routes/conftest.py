import pytest

pytest.register_assert_rewrite("routes.support")

from routes.support import MACHINES, Machine  # noqa: E402


@pytest.fixture(params=MACHINES)
def machine(request, tmp_path):
    return Machine(tmp_path, emulated=request.param == "aarch64")


@pytest.fixture
def native(tmp_path):
    return Machine(tmp_path, emulated=False)
