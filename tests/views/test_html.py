import json
import subprocess

import pytest
from playwright.sync_api import expect, sync_playwright

import harness
from cli.command import minimal, save
from harness import BUILD, MS, scenario
from replay import player
from timers.scripts import cpu, each, kernel, play_script, times, train
from views.support import AWKWARD_NAMES, as_json_has_it, debian_tool

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=debian_tool("chromium-headless-shell"))


@pytest.fixture
def show(browser, tmp_path):
    """show(folder) opens its report. A script's error or a request fails the test."""
    faults = []
    contexts = []

    def show(profiles, *options, **browser_options):
        path = tmp_path / f"report{len(contexts)}.html"
        command = [BUILD / "gputime", "report", "--format", "html", *options, profiles]
        path.write_bytes(subprocess.check_output(command))
        contexts.append(browser.new_context(offline=True, **browser_options))
        page = contexts[-1].new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: faults.append(message))
        page.on("request", lambda request: request.url == path.as_uri() or faults.append(request))
        page.goto(path.as_uri())
        return page

    yield show
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def one_rank(run):
    return run(scenario("views/rank")).folder / "profiles"


def column(page, section, title):
    titles = page.locator(f"#{section} th").all_text_contents()
    cells = page.locator(f"#{section} td:nth-child({titles.index(title) + 1})")
    return cells.all_text_contents()


def frame(page, label):
    return page.locator("#frames").get_by_label(label, exact=True)


def share_of_width(page, label):
    whole = page.locator("#frames").bounding_box()["width"]
    return pytest.approx(frame(page, label).bounding_box()["width"] / whole, abs=0.002)


def check_layout(page):
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    text = page.locator("main").inner_text()
    assert not [word for word in ("NaN", "undefined", "Infinity", "null") if word in text.split()]


def test_the_conclusion_is_the_summarys(run, show):
    result = run(scenario("views/rank"))
    sentences = show(result.folder / "profiles").locator("#conclusion p").all_text_contents()
    assert sentences
    assert all(
        " ".join(sentence.split()) in result.prose
        for sentence in sentences
        if not sentence.startswith("To fix:")
    )


def test_where_a_steps_time_goes(one_rank, show):
    gpu, calls, regions = show(one_rank).locator("#time .legend").all_text_contents()
    assert "kernels 30.00 ms" in gpu
    assert "collectives alone 10.00 ms" in gpu
    assert "idle: CPU work 10.00 ms" in gpu
    assert "waiting for the GPU 40.00 ms, 80.0%" in calls
    assert "load 10.00 ms, 20.0%" in regions


def test_set_up_and_clean_up_are_no_part_of_a_steps_bars(run, show):
    command = [BUILD / "tests/timers/loops", "marked", "bottom regions"]
    page = show(run(command).folder / "profiles")
    expect(page.locator("#time h2")).to_have_text("Where a step's time goes")
    expect(page.locator("#time .legend").last).to_have_text("forward 2.00 ms, 100.0%")


@pytest.fixture
def show_script(run, tmp_path, show):
    return lambda text: show(play_script(run, tmp_path, text).folder / "profiles")


def heights(bar):
    return [part.bounding_box()["height"] for part in bar.locator("div").all()]


def test_the_page_and_the_verdict_both_leave_out_start_up(show_script):
    page = show_script(kernel("tune", 1) + "wait" + cpu(5999) + times(200, train()))
    expect(page.locator("#conclusion")).to_contain_text("GPU busy 100%")
    expect(page.locator("#conclusion")).to_contain_text("start-up took 6.00 s")
    expect(page.locator(".tiles")).to_contain_text("GPU busy in steps100.0%")
    expect(page.locator("#history .split")).to_contain_text("start-up 6.00 s, 75.0%")
    check_layout(page)


def test_the_chart_stacks_each_steps_causes(show_script):
    page = show_script(each(400, lambda n: cpu(15 * (n > 200)) + train()))
    bars = page.locator("#plot .bucket")
    assert bars.count() == 100
    (before,), (kernels, idle) = heights(bars.first), heights(bars.last)
    assert (kernels, idle) == pytest.approx((before, 1.5 * before), rel=0.01)
    plot, line = page.locator("#plot").bounding_box(), page.locator("#plot .change").bounding_box()
    assert line["x"] == pytest.approx(plot["x"] + plot["width"] / 2, abs=1)
    expect(page.locator("#chart .legend")).to_have_text("kernelsidle: CPU work")
    bars.last.hover()
    expect(page.locator("#tooltip")).to_contain_text("Steps 399 to 400: mean 25.00 ms")
    expect(page.locator("#tooltip")).to_contain_text("kernel backward_spin 6.00 ms")
    check_layout(page)


def test_stalls_do_not_flatten_the_chart(show_script):
    page = show_script(each(400, lambda n: cpu(1000 * (n % 50 == 0)) + train()))
    assert page.locator("#plot .cut").count() == 8
    assert heights(page.locator("#plot .bucket").first)[0] > 50


def test_timers_stuck_work_and_a_single_region(run, start, show, one_rank):
    page = show(run([BUILD / "tests/timers/timers", "both_clocks"]).folder / "profiles")
    assert column(page, "timers", "Timer") == ["decode (GPU)", "decode (CPU)"]
    assert column(page, "timers", "Total") == ["7.00 ms", "2.00 ms"]

    program = start(scenario("views/stuck"), GPUTIME_HANG="500ms").ready()
    program.profile(lambda profile: profile["hang"])
    page = show(program.folder / "profiles")
    assert column(page, "stuck", "Work")[0].startswith("spin_forever")
    expect(page.locator("header")).to_contain_text("GPU work is stuck")
    check_layout(page)

    page = show(one_rank, "--region", "train/compute")
    assert column(page, "kernels", "Share") == ["100.0%"]
    assert page.locator("#time").count() == 0
    check_layout(page)


def test_the_flame_graph_zooms_and_searches(one_rank, show):
    page = show(one_rank)
    assert share_of_width(page, "compute") == 0.75
    assert share_of_width(page, "reduce") == 0.25
    frame(page, "reduce").click()
    assert share_of_width(page, "ncclDevKernel_spin_AllReduce") == 1
    assert frame(page, "compute").count() == 0
    page.keyboard.press("Escape")
    frame(page, "spin_compute<4>").hover()
    expect(page.locator("#tooltip")).to_contain_text("void spin_compute<4>(float*)")
    expect(page.locator("#tooltip")).to_contain_text("30.00 ms a step")

    page.get_by_label("Search frames").fill("allreduce")
    expect(page.locator("#flame .status")).to_have_text("Matches: 25.0% of all")
    assert page.locator(".frame.found").count() == 1
    page.locator("#flame").get_by_role("button", name="Wall time").click()
    assert share_of_width(page, "load") == 0.2


def test_kernels_outside_regions_are_in_the_flame_graph(run, show):
    page = show(run(scenario("loops/queued")).folder / "profiles")
    assert share_of_width(page, "spin") == 1


def test_tables_sort_and_search(one_rank, show):
    page = show(one_rank)
    assert column(page, "regions", "Region")[:2] == ["train", "load"]
    for _ in range(2):
        page.locator("#regions").get_by_role("button", name="GPU time").click()
    assert column(page, "regions", "GPU time") == ["0.00 us", "100.00 ms", "300.00 ms", "400.00 ms"]
    page.get_by_label("Search kernels").fill("(FLOAT*)")
    assert column(page, "kernels", "Share") == ["75.0%"]
    page.get_by_label("Search kernels").fill("no such kernel")
    expect(page.locator("#kernels .status")).to_have_text("0 of 0 matching kernels")


def test_what_was_not_measured_is_not_shown_as_zero(run, show):
    page = show(run(scenario("views/rank"), GPUTIME_BACKEND="cpu").folder / "profiles")
    assert "GPU time" not in page.locator("th, #flame .plain").all_text_contents()
    expect(page.locator("#time")).to_contain_text("not measured")
    check_layout(page)


def test_a_job_whose_files_have_only_the_fixed_keys(show, tmp_path):
    for rank in (0, 1, 3):
        save(tmp_path / f"job/{rank}.json", minimal(rank) | {"complete": rank != 1})
    page = show(tmp_path / "job")
    states = zip(column(page, "ranks", "Process"), column(page, "ranks", "State"), strict=True)
    assert dict(states) == {"rank 0": "", "rank 1": "running", "rank 3": ""}
    assert page.locator("#cells .missing").all_text_contents() == ["rank 2"]
    assert share_of_width(page, "step") == 1
    assert frame(page, "gemm").count() == 0
    expect(page.locator("#time .legend").first).to_contain_text("busy 100.00 ms")
    assert column(page, "copies", "Calls") == ["6"]
    check_layout(page)

    page = show(tmp_path / "job/0.json")
    assert column(page, "kernels", "p99") == ["1.00 ms"]


def test_names_stay_text(run, show):
    result = run(scenario("views/names", *AWKWARD_NAMES))
    profile = result.profile
    profile["process"]["command"] = profile["process"]["host"] = AWKWARD_NAMES[2]
    result.profile_paths[0].write_text(json.dumps(profile))
    page = show(result.folder / "profiles")
    escapes = {0x0A: "\\x0a", 0x09: "\\x09", 0x1B: "\\x1b", 0x202E: "\\u202e", 0x2028: "\\u2028"}
    names = {as_json_has_it(name).translate(escapes) for name in AWKWARD_NAMES}
    assert set(column(page, "regions", "Region")) == names
    kernels = "".join(column(page, "kernels", "Kernel"))
    assert all(name in kernels for name in names)
    for one in page.locator(".frame").all()[:8]:
        one.hover()
    assert page.title().startswith(AWKWARD_NAMES[2])
    assert page.locator("img").count() == 0
    check_layout(page)


def test_without_javascript_the_conclusion_remains(one_rank, show):
    expect(show(one_rank, java_script_enabled=False).locator("#sentences")).to_contain_text("GPU")


def test_a_job_of_1024_ranks_and_5000_kernels(run, show, tmp_path):
    usual = run(scenario("views/rank", 10 * MS, 25 * MS)).profile
    unusual = {
        0: run(scenario("views/rank", 10 * MS, 25 * MS, 4998)).profile,
        613: run(scenario("views/rank", 30 * MS, 5 * MS)).profile,
    }
    (tmp_path / "job").mkdir()
    for rank in set(range(1024)) - {77}:
        profile = unusual.get(rank, usual)
        profile["process"] |= {"rank": rank, "world_size": 1024, "job": "7", "pid": 100 + rank}
        profile["process"]["host"] = f"node{rank // 8}"
        (tmp_path / f"job/{rank}.json").write_text(json.dumps(profile))
    page = show(tmp_path / "job")

    expect(page.locator("#conclusion")).to_contain_text("613")
    assert page.locator("#cells > div").count() == 1024
    assert page.locator("#cells .missing").all_text_contents() == ["77"]
    hot = "cells => cells.filter(c => c.style.background.includes('hot')).map(c => c.textContent)"
    assert page.locator("#cells > div").evaluate_all(hot) == ["613"]
    assert column(page, "ranks", "Process")[0] == "rank 613"
    page.locator("#cells > div").nth(613).hover()
    expect(page.locator("#tooltip")).to_contain_text("rank 613 on node76")

    expect(page.locator("#kernels .status")).to_have_text("12 of 5,000 kernels")
    page.locator("#kernels .more").click()
    assert page.locator("#kernels tbody tr").count() == 212
    page.get_by_label("Search kernels").fill("tiny_4997")
    assert column(page, "kernels", "GPU time") == ["1.00 us"]
    assert page.locator("*").count() < 5000
    check_layout(page)


def test_thousands_of_equal_frames_can_be_reached(run, show):
    page = show(run(scenario("views/rank", MS, MS, 3000)).folder / "profiles")
    frame(page, "3,000 smaller").click()
    assert 100 < page.locator(".frame").count() < 1000
    page.locator(".frame").last.click()
    assert "smaller" in page.locator(".frame.focus").text_content()


@player.each_trace
def test_a_recording(run, show, name):
    result = run(player.command(name, speed=0), GPUSIM_MODEL="h100")
    page = show(result.folder / "profiles", viewport={"width": 700, "height": 900})
    longest = max((row["name"] for row in result.profile["kernels"]), key=len)
    page.get_by_label("Search kernels").fill(longest)
    assert longest in column(page, "kernels", "Kernel")[0]
    check_layout(page)


def test_the_library_carries_no_page():
    assert b"DOCTYPE" in (BUILD / "gputime").read_bytes()
    assert b"DOCTYPE" not in harness.LIBRARY.read_bytes()
