"""In a real Jupyter kernel."""

import json
import re
from contextlib import contextmanager
from pathlib import Path

import pytest

from harness import environment, unsanitized

pytestmark = unsanitized("the kernel's own libraries are not instrumented")
jupyter = pytest.importorskip("jupyter_client.manager")


@contextmanager
def notebook(folder, package, **settings):
    env = environment(
        folder,
        virtual_clock=False,
        PYTHONPATH=f"{package}:{Path(__file__).parent}",
        IPYTHONDIR=folder,
        # With this set, the kernel would leave its descriptors alone, unlike a user's.
        PYTEST_CURRENT_TEST=None,
        **settings,
    )
    manager = jupyter.KernelManager(transport="ipc", connection_file=str(folder / "kernel.json"))
    manager.start_kernel(env=env, cwd=folder)
    client = manager.client()
    client.start_channels()

    def cell(code, status="ok"):
        shown = []

        def keep(message):
            content = message["content"]
            shown.append(content.get("text") or content.get("data", {}).get("text/plain") or "")
            shown.extend(content.get("traceback", []))

        reply = client.execute_interactive(code, output_hook=keep, timeout=60)
        assert reply["content"]["status"] == status, shown
        return "".join(shown)

    try:
        client.wait_for_ready(60)
        cell("from prelude import *\ngpu = Gpu()\n%load_ext gputime")
        yield cell
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def work(name):
    return f"with gputime.region({name!r}):\n    gpu.spin(300)\n"


def test_the_summary_and_a_cells_report_appear_in_the_cell(tmp_path, package):
    with notebook(tmp_path, package) as cell:
        shown = cell(work("earlier") + "gpu.sync()\ngputime.print_summary()")
        assert (shown.count("gputime:"), "earlier" in shown, shown[-4:]) == (1, True, "True")
        (path,) = (tmp_path / "profiles").glob("*.json")
        assert json.loads(path.read_text())["regions"][0]["path"] == ["earlier"]

        shown = cell("%%gputime\n" + work("inside") + "kept = 6\nkept * 7")
        assert shown.startswith("42") and "earlier" not in shown
        assert re.search(r"^spin +1 +[23]\d\d\.\d\d ms", shown, re.M), shown
        assert cell("kept") == "6"

        loop = "import time\nfor _ in range(10):\n    time.sleep(0.05)\n    gpu.spin(1), gpu.sync()"
        assert ".py:3 is in a cell: time.sleep(0.05)\n" in cell("%%gputime\n" + loop)

        shown = cell("%%gputime\n" + work("failing") + "1 / 0", status="error")
        assert "failing " in shown.partition("gputime:")[2]
        assert shown.count("division by zero") == 1
        assert "takes no arguments" in cell("%%gputime -x\npass", status="error")


def test_without_the_preload_the_cell_says_how_to_start_the_kernel(tmp_path, package):
    with notebook(tmp_path, package, preload=False) as cell:
        assert "gputime run jupyter lab" in " ".join(cell("%%gputime\n" + work("blind")).split())
