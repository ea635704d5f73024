import re
import signal
import socket
import subprocess
import time
import urllib.request
from pathlib import Path

import pytest

from harness import ROOT, scenario, unsanitized, without_tsan
from hazards.programs import eventually
from views.support import AWKWARD_NAMES, debian_tool

RULES = ROOT / "docs/examples/alerts.yml"
SAMPLE = re.compile(r"^gputime_(\w+)\{(.*)\} (\S+)$", re.MULTILINE)
LABEL = re.compile(r'(\w+)="((?:[^"\\]|\\.)*)"')


def samples(text, metric):
    """Pairs of labels and a value."""

    def unescape(value):
        return re.sub(r"\\(.)", lambda match: "\n" if match[1] == "n" else match[1], value)

    return [
        ({key: unescape(value) for key, value in LABEL.findall(labels)}, float(number))
        for name, labels, number in SAMPLE.findall(text)
        if name == metric
    ]


def value(text, metric, **wanted):
    found = [number for labels, number in samples(text, metric) if wanted.items() <= labels.items()]
    assert len(found) <= 1
    return found[0] if found else None


def promtool(*arguments, text=None):
    command = [debian_tool("promtool"), *arguments]
    result = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "metrics"


@pytest.fixture
def job(start, folder):
    def job(name, *arguments, **settings):
        settings = {"GPUTIME_PROMETHEUS": folder, "GPUTIME_INTERVAL": "30ms", **settings}
        return start(scenario(name, *arguments), **settings)

    return job


def text_when(folder, wanted):
    return eventually(
        lambda: next(filter(wanted, (path.read_text() for path in folder.glob("*.prom"))), None)
    )


def text_after_launches(folder, count):
    return text_when(folder, lambda text: value(text, "timed_launches_total") == count)


@pytest.fixture
def scrape(folder):
    """Fetches from a node_exporter of our own, which is handed a socket on loopback."""
    folder.mkdir()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/metrics"
        exporter = subprocess.Popen(
            [
                *("sh", "-c", 'LISTEN_PID=$$ LISTEN_FDS=1 exec "$@" 3<&0 </dev/null', "sh"),
                debian_tool("prometheus-node-exporter"),
                "--web.systemd-socket",
                "--collector.disable-defaults",
                "--collector.textfile",
                f"--collector.textfile.directory={folder}",
            ],
            stdin=listener,
        )

    def scrape():
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(url, timeout=60) as response:
            text = response.read().decode()
        assert "\nnode_textfile_scrape_error 0\n" in text
        assert 'promhttp_metric_handler_errors_total{cause="gathering"} 0\n' in text
        return text

    yield scrape
    exporter.kill()
    exporter.wait()


def test_figures_are_the_simulators(job, folder):
    program = job("views/names", "a", "b", "a", GPUSIM_KERNELS="a=3000000", virtual_clock=True)
    program.ready()
    text_after_launches(folder, 3)
    text = text_when(folder, lambda text: value(text, "steps_total") == 3)
    result = program.end()
    ledger = result.ledger
    promtool("check", "metrics", text=text)
    assert value(text, "launches_total") == ledger["launches"]
    assert value(text, "gpu_seconds_total") == ledger["gpu_ns"] / 1e9
    assert value(text, "waits_total", kind="device") == ledger["syncs"]
    assert value(text, "wait_seconds_total", kind="device") == ledger["sync_ns"] / 1e9
    assert value(text, "kernel_launches_total", kernel="a") == 2
    assert value(text, "kernel_gpu_seconds_total", kernel="a") == 0.006
    assert value(text, "region_gpu_seconds_total", region="b") == 0.00001
    assert value(text, "region_wall_seconds_total", region="a") == 0.00004
    assert value(text, "process_info", pid=str(program.process.pid)) == 1
    assert value(text, "stuck") is None


def test_a_budget_leaves_what_the_alerts_need(job, folder):
    job("views/names", "ncclKernel", "a", GPUTIME_BUDGET="1%", virtual_clock=True).ready()
    text = text_after_launches(folder, 2)
    assert value(text, "gpu_seconds_total") == 20e-6
    assert value(text, "collective_seconds_total") == 10e-6


def test_busy_and_idle_time(job, folder):
    program = job("views/names", "a", "a", "a", virtual_clock=True).ready()
    text = text_when(folder, lambda text: value(text, "device_busy_seconds_total") == 30e-6)
    assert value(text, "device_idle_seconds_total", device="0") == 20e-6
    assert program.end().ledger["devices"][0]["busy_ns"] == 30_000


def test_what_was_not_measured_has_no_series(job, folder):
    job("views/names", "a", GPUTIME_BACKEND="cpu").ready()
    text = text_when(folder, lambda text: value(text, "kernel_launches_total") == 1)
    assert not re.search(r"gpu_seconds|busy_seconds|idle_seconds", text)


def test_node_exporter_serves_processes_that_share_a_folder(scrape, job, folder):
    programs = [job("views/names", *AWKWARD_NAMES, RANK=rank, WORLD_SIZE=2) for rank in (0, 1, 1)]
    count = len(AWKWARD_NAMES)

    def finished():
        text = scrape()
        return [n for _, n in samples(text, "timed_launches_total")] == [count] * 3 and text

    text = eventually(finished)
    assert sorted(labels["rank"] for labels, _ in samples(text, "process_info")) == ["0", "1", "1"]
    regions = [labels["region"] for labels, _ in samples(text, "region_calls_total")]
    assert len(regions) == len(samples(text, "kernel_launches_total")) == 3 * count
    assert {*AWKWARD_NAMES[:4], "two\nlines\ufffdtab\ufffd[31m", "bad\ufffd"} <= set(regions)
    assert max(map(len, regions)) < 210
    for path in folder.glob("*.prom"):
        promtool("check", "metrics", text=path.read_text())

    programs[0].end()
    programs[1].end(signal.SIGTERM)
    assert len(samples(scrape(), "process_info")) == 1
    programs[2].end()
    assert "gputime_" not in scrape()
    assert not list(folder.iterdir())


@unsanitized("the sanitizers can't start a thread after a fork of several")
def test_a_forked_child_has_series_of_its_own(scrape, job):
    program = job("views/forks")
    eventually(lambda: samples(scrape(), "process_info"))
    program.proceed()
    eventually(lambda: value(scrape(), "region_calls_total", region="child"))
    assert len({labels["process"] for labels, _ in samples(scrape(), "process_info")}) == 2
    program.end()
    assert "gputime_" not in scrape()


def test_the_number_of_series_is_bounded(job, folder):
    job("views/many_names", 500).ready()
    text = text_after_launches(folder, 500)
    assert len(samples(text, "region_calls_total")) == 20
    assert len(samples(text, "kernel_launches_total")) == 20
    assert len(SAMPLE.findall(text)) <= 167  # NVML would add 13


def test_a_hang_is_shown(job, folder):
    job("views/stuck", GPUTIME_HANG="100ms").ready()
    promtool("check", "metrics", text=text_when(folder, lambda text: value(text, "stuck") == 1))


def test_a_process_at_rest_is_not_stuck(job, folder):
    job("views/names", "a", GPUTIME_HANG="1m").ready()
    assert value(text_after_launches(folder, 1), "stuck") == 0


def test_the_next_process_removes_only_abandoned_files(job, run, folder):
    killed = job("views/names", "a").ready()
    text = text_after_launches(folder, 1)
    assert value(text, "expiry_timestamp_seconds") - value(text, "update_timestamp_seconds") >= 60
    (abandoned,) = folder.glob("*.prom")
    killed.end(signal.SIGKILL)
    now = int(time.time())
    kept = {
        "other-host.prom": f"# gputime owner: {now + 600} {killed.process.pid} boot:1\n",
        "other-tool.prom": "backup_age_seconds 3\n",
        "notes.txt": "# gputime owner: 1 1\n",
    }
    for name, content in {**kept, "expired.prom": f"# gputime owner: {now - 5} 1 boot:1\n"}.items():
        (folder / name).write_text(content)
    assert abandoned.exists()
    run(scenario("loops/queued"), GPUTIME_PROMETHEUS=folder)
    assert {path.name for path in folder.iterdir() if path.suffix != ".tmp"} == set(kept)


@pytest.mark.parametrize(
    "name",
    [
        "SIGINT",
        "SIGHUP",
        "SIGABRT",
        pytest.param(
            "SIGUSR1",
            marks=without_tsan("with it ahead of the library, that signal is not handled"),
        ),
    ],
)
def test_an_ending_with_a_report_removes_the_file(job, folder, name):
    program = job("views/names", "a").ready()
    text_after_launches(folder, 1)
    program.end(signal.Signals[name])
    assert not list(folder.glob("*.prom"))


@pytest.mark.parametrize(("name", "handlers"), [("SIGQUIT", 1), ("SIGTERM", 0)])
def test_any_other_ending_leaves_it_to_the_next_process(job, run, folder, name, handlers):
    program = job("views/names", "a", GPUTIME_SIGNALS=handlers).ready()
    text_after_launches(folder, 1)
    program.end(signal.Signals[name])
    assert len(list(folder.glob("*.prom"))) == 1
    run(scenario("loops/queued"), GPUTIME_PROMETHEUS=folder)
    assert not list(folder.glob("*.prom"))


def test_the_run_label_is_the_profiles_hash_of_the_job(job, folder):
    program = job("views/names", "a", SLURM_JOB_ID=1234, SLURM_PROCID=0).ready()
    ((labels, _),) = samples(text_after_launches(folder, 1), "process_info")
    assert labels["run"] == program.end().profile["process"]["job"]
    manual = (ROOT / "docs/prometheus.md").read_text()
    for run in (labels["run"], re.search(r'run="(\w*)"', manual)[1]):
        assert re.fullmatch("[0-9a-f]{16}", run)


def test_a_stopped_process_keeps_its_file(job, run, folder):
    stopped = job("views/names", "a").ready()
    text_after_launches(folder, 1)
    stopped.process.send_signal(signal.SIGSTOP)
    run(scenario("loops/queued"), GPUTIME_PROMETHEUS=folder)
    assert len(list(folder.glob("*.prom"))) == 1


@pytest.mark.parametrize("interval", ["10ms", "1h"])
def test_a_bad_folder_gets_one_warning(run, tmp_path, interval):
    (tmp_path / "file").touch()
    result = run(
        scenario("loops/queued", 100),
        virtual_clock=False,
        GPUTIME_PROMETHEUS=tmp_path / "file/metrics",
        GPUTIME_INTERVAL=interval,
    )
    assert result.stderr.count("GPUTIME_PROMETHEUS") == 1
    assert result.totals["launches"] == 100


def test_the_alert_rules():
    promtool("check", "rules", RULES)
    promtool("test", "rules", Path(__file__).with_name("alerts_test.yml"))


def test_the_manual_and_the_rules_name_real_metrics():
    source = (ROOT / "src/report/files/prometheus.c").read_text()
    real = set(re.findall(r'X\(\w+, "(\w+)"', source))
    assert set(re.findall(r"(?<!:)gputime_(\w+)", RULES.read_text())) < real
    manual = (ROOT / "docs/prometheus.md").read_text()
    assert {name for name in real if f"`{name}`" not in manual} == set()
