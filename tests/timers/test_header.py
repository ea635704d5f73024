import subprocess

import pytest

from harness import BUILD, MS, ROOT, unsanitized

pytestmark = unsanitized("the programs are built without one")

PROGRAM = """
#include <gpusim.h>
#include <gputime.h>
int main(void) {
    gputime_timer *timer;
    gputime_group *group;
    gputime_tracker *tracker;
    struct gputime_reading reading;
    struct gputime_progress progress;
    char line[200];
    int status = gputime_timer_new(&timer, "t", GPUTIME_CPU) | gputime_group_new(&group, 0) |
                 gputime_tracker_new(&tracker, "loop", GPUTIME_TRAIN, 0, 0);
    status |= gputime_timer_start(timer);
    gpusim_spend(2000000);
    status |= gputime_timer_stop(timer);
    status |= gputime_timer_read(timer, 0, &reading);
    status |= gputime_group_line(group, NULL, 1, 0, "ms", line, sizeof line);
    status |= gputime_tracker_mark(tracker, GPUTIME_MARK_ITER, 0);
    gputime_tracker_read(tracker, &progress);
    gputime_timer_free(timer);
    gputime_group_free(group);
    gputime_tracker_free(tracker);
    return status || line[0] || progress.done || (reading.cpu > 0) != gputime_available();
}
"""

LINK = [f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-Wl,--as-needed", "-lgputime"]


def build(folder, compiler, *after, source=PROGRAM, name="program"):
    (folder / f"{name}.c").write_text(source)
    strict = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Werror"]
    includes = [f"-I{ROOT}/include", "-isystem", ROOT / "tests/sim", "-D_GNU_SOURCE"]
    command = [*compiler.split(), *strict, *includes, f"{name}.c", "-o", name, *after]
    subprocess.run(command, cwd=folder, check=True)
    return folder / name


@pytest.mark.parametrize(
    "compiler",
    ["cc -std=c99", "cc -O2 -fno-pie -no-pie", "cc -O2 -flto", "c++ -x c++ -O2"],
)
def test_timers_need_no_flag_and_work_when_linked_or_preloaded(run, tmp_path, compiler):
    plain = build(tmp_path, compiler)
    assert run([plain], preload=False).profiles == []
    linked = build(tmp_path, compiler, *LINK, name="linked")
    for result in (run([plain]), run([linked], preload=False), run([linked])):
        assert result.profile["timers"][0]["cpu_ns"] == 2 * MS


def test_a_shared_library_with_timers_asks_nothing_of_its_users(run, tmp_path):
    source = PROGRAM.replace("int main", "int work")
    library = build(tmp_path, "cc -fPIC -shared", "-Wl,-z,defs", source=source, name="libwork.so")
    main = "int work(void);\nint main(void) { return work(); }\n"
    assert run([build(tmp_path, "cc", library, source=main)], preload=False).status == 0
