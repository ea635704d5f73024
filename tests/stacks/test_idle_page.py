"""The page's flame graph of idle stacks."""

import pytest

from stacks.support import LIBRARY_PATH, line_of, program

pytest.importorskip("playwright")
from views.test_html import browser, show  # noqa: F401


def test_the_page_opens_on_the_lines_under_which_the_gpu_idled(run, show):  # noqa: F811
    result = run(program("loops.py", "loader_and_item"), **LIBRARY_PATH)
    page = show(result.folder / "profiles")
    label = "load_batch ({}:{})".format(*line_of("loops.py", "loader"))
    frame = page.locator("#frames").get_by_label(label)
    whole = page.locator("#frames .focus")
    assert frame.bounding_box()["width"] > 0.8 * whole.bounding_box()["width"]
    assert "To fix: loops.py" in page.locator("#conclusion").inner_text()
