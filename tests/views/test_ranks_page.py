"""The page of a job."""

from cli.balance import SEND, lockstep, play
from cli.command import train_ranks
from cli.test_balance import model, stage
from views.test_html import browser, column, show  # noqa: F401


def red_cells(page):
    """For each rank, the columns of the chart over time in which it is late."""
    return page.evaluate("""() => {
      const rows = [];
      for (const cell of document.getElementById("ranks-over-time").children) {
        if (!cell.style.background) rows.push([]);
        else rows.at(-1).push(/--hot.*\\/ 0\\.[1-9]/.test(cell.style.background));
      }
      return rows.map((row) => row.flatMap((red, index) => (red ? [index + 1] : [])));
    }""")


def test_ranks_are_drawn_against_the_steps(tmp_path, show):  # noqa: F811
    scripts = lockstep(lambda rank, step: (20 * (rank == step % 4), model()), steps=12)
    page = show(play(tmp_path, scripts))
    assert page.locator("#conclusion p").first.text_content().startswith("Ranks take turns")
    assert red_cells(page) == [[4, 8, 12], [1, 5, 9], [2, 6, 10], [3, 7, 11]]


def test_a_rank_is_coloured_against_those_with_the_same_work(tmp_path, show):  # noqa: F811
    scripts = lockstep(lambda rank, _: stage(rank, 1), ranks=8, steps=10, collective=SEND)
    page = show(play(tmp_path, scripts))
    states = zip(column(page, "ranks", "Process"), column(page, "ranks", "State"), strict=True)
    expected = {"rank 1": "straggler", "rank 6": "more work", "rank 7": "more work"}
    assert {rank: state for rank, state in states if state} == expected
    assert [len(steps) for steps in red_cells(page)] == [0, 10, 0, 0, 0, 0, 0, 0]


def test_a_loaders_workers_are_no_ranks(tmp_path, show):  # noqa: F811
    page = show(train_ranks(tmp_path / "p", 2, scenario="workers"))
    assert sorted(column(page, "ranks", "Process")) == ["rank 0", "rank 1"]
    assert "Wall time per rank1.00 s" in page.locator(".tiles").text_content()
    page.locator("#ranks select").select_option("CPU work in decode")
    assert page.locator("#cells div").all_inner_texts() == ["rank 0\n10.00 ms", "rank 1\n10.00 ms"]
