#include "process/output.h"

#include "base/clock.h"
#include "base/hooks.h"
#include "base/io.h"
#include "base/log.h"
#include "base/symbols.h"
#include "process/bypass.h"
#include "process/identity.h"
#include "process/life.h"
#include "process/metrics_file.h"
#include "process/own_file.h"
#include "process/trace_file.h"
#include "report/files/profile_json.h"
#include "report/text/summary.h"
#include "snapshot/snapshot.h"
#include "state/control.h"
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* What a pipe holds. A summary up to this size leaves in one write, so that ranks don't mix. */
#define BUFFER_BYTES (MIB / 16)

static struct arena snapshot_memory = {.quota_bytes = 14 * MIB, .for_reports = true};
static struct arena page_memory = {.quota_bytes = 2 * MIB, .for_reports = true};
static char buffer[BUFFER_BYTES];
static bool opened_late;

/* Opened by Python's import, or linked after the driver, the library is not in a launch's way. */
__attribute__((constructor)) static void note_if_opened_late(void) {
    int saved_errno = errno;
    void *program = symbols_open_loaded(NULL);
    opened_late = program && !symbols_is_ours(symbols_real_dlsym()(program, "cuLaunchKernel"));
    dlerror();
    errno = saved_errno;
}

static bool take_profile(struct profile *profile, const char *ended) {
    uint64_t now_ns = clock_now_ns();
    for (int attempt = 0; attempt < 2; attempt++) {
        snapshot_release(&snapshot_memory);
        *profile =
            (struct profile){.complete = ended != NULL,
                             .ended = ended,
                             .process = identity_now(),
                             .wall_ns = control_span_ns(life_start_ns, control_clock_ns(now_ns))};
        profile->summary_unit = settings.unit;
        profile->summary_top = settings.top;
        if (snapshot_take(profile, &snapshot_memory, now_ns)) {
            if (opened_late && profile->launches.calls == 0) {
                profile->backend = BACKEND_CPU; /* so that GPU times are unmeasured, not 0 */
            }
            return true;
        }
    }
    LOG_ONCE("out of memory; a report was not written");
    return false;
}

static struct out fresh_out(int fd) {
    return (struct out){.bytes = buffer, .capacity = sizeof buffer, .fd = fd};
}

static void save_profile(const struct profile *profile) {
    struct out out = fresh_out(-1);
    struct own_file file = {&profile->process, settings.dir, "json"};
    int error = own_file_begin(&file, &out);
    if (!error) {
        profile_write_json(profile, &out);
        error = own_file_commit(&file, &out);
    }
    if (error) {
        LOG_ONCE("can't write the profile in %.300s (GPUTIME_DIR): %s", settings.dir,
                 log_error_text(error));
    }
}

static void save_metrics(const struct profile *profile) {
    struct out out = fresh_out(-1);
    int error = metrics_file_save(profile, settings.prometheus, &out, &page_memory);
    arena_release(&page_memory);
    if (error) {
        LOG_ONCE("can't write the metrics in %.300s (GPUTIME_PROMETHEUS): %s", settings.prometheus,
                 log_error_text(error));
    }
}

void output_save_files(const struct profile *profile) {
    if (settings.dir[0]) {
        save_profile(profile);
    }
    if (settings.prometheus[0]) {
        save_metrics(profile);
    }
}

static void save_trace(const struct profile *profile) {
    struct out out = fresh_out(-1);
    trace_file_save(profile, &out, &page_memory);
    arena_release(&page_memory);
}

static void write_alarm(const struct profile *profile, struct page *page) {
    summary_heading(profile, page);
    summary_hang(profile, page);
}

typedef void (*page_writer)(const struct profile *, struct page *);

static int write_summary(const struct profile *profile, page_writer write_page, int fd) {
    struct out out = fresh_out(fd);
    struct page page = {
        .out = &out, .scratch = &page_memory, .unit = settings.unit, .top = settings.top};
    write_page(profile, &page);
    arena_release(&page_memory);
    return out_flush(&out);
}

/* O_NONBLOCK, since opening a named pipe that nobody reads would never return. */
static bool append_summary(const struct profile *profile, const char *path) {
    int fd = io_open(path, O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK);
    int error = fd < 0 ? errno : write_summary(profile, summary_write, fd);
    if (fd >= 0) {
        close(fd);
    }
    if (error) {
        log_warning("can't write the summary to %.300s (GPUTIME_SUMMARY): %s", path,
                    error == ELOOP ? "it is a symbolic link" : log_error_text(error));
    }
    return !error;
}

static void deliver_summary(const struct profile *profile) {
    enum summary_place place = settings.summary.place;
    if (place == SUMMARY_NONE ||
        (place == SUMMARY_FILE && append_summary(profile, settings.summary.path))) {
        return;
    }
    int fd = place == SUMMARY_STDOUT && io_stream_is_intended(STDOUT_FILENO) ? STDOUT_FILENO
                                                                             : STDERR_FILENO;
    if (io_stream_is_intended(fd)) {
        /* The thread that would have read such a pipe may be gone by the end. */
        int behind = profile->complete ? io_stream_behind_own_pipe(fd) : -1;
        if (behind >= 0) {
            write_summary(profile, summary_write, behind);
        }
        write_summary(profile, summary_write, fd);
    }
}

static bool used_gpu(const struct profile *profile) {
    bool used = profile->launches.calls > 0 || profile->syncs > 0 || profile->device_count > 0;
    for (size_t i = 0; i < profile->timer_count; i++) {
        used = used || (profile->timers[i].gpu && LOAD(profile->timers[i].gpu->count) > 0);
    }
    return used;
}

/* Launches of the runtime never arrived at the driver, or the GPU was used without any launch. */
static bool was_bypassed(const struct profile *profile) {
    bool saw_none = used_gpu(profile) && profile->launches.calls == 0 && profile->resets == 0 &&
                    profile->paused_ns == 0;
    return bypass_is_possible() && (saw_none || profile->untimed[UNTIMED_NO_DRIVER_CALL] > 0);
}

static bool prints_at_exit(const struct profile *profile) {
    /* A summary would show the few waits or copies that reached us as the whole run. */
    if (was_bypassed(profile) && profile->launches.calls == 0 && profile->region_count == 0 &&
        profile->timer_count == 0 && profile->steps.count == 0) {
        return false;
    }
    /* Each rank, or each of a data loader's workers, would bury the one summary that matters. */
    return settings.summary.chosen ||
           (profile->process.rank == 0 && (!profile->process.worker || used_gpu(profile)));
}

/* The files come first: stderr may be a pipe that is full. */
static void report(const char *ended, bool summary_asked) {
    struct profile profile;
    if (take_profile(&profile, ended)) {
        output_save_files(&profile);
        if (summary_asked || (ended && prints_at_exit(&profile))) {
            deliver_summary(&profile);
        }
        if (ended && was_bypassed(&profile)) {
            bypass_warn();
        }
        if (ended) {
            save_trace(&profile);
        }
    }
    snapshot_release(&snapshot_memory);
}

void output_periodic_profile(void) {
    report(NULL, false);
}

void output_early_profile(void) {
    struct profile profile;
    if (take_profile(&profile, NULL)) {
        save_profile(&profile);
    }
    snapshot_release(&snapshot_memory);
}

/* On stderr whatever GPUTIME_SUMMARY says, and from any rank: it was asked for by itself. */
void output_hang(void) {
    struct profile profile;
    if (take_profile(&profile, NULL) && profile.hang.work_count > 0) {
        output_save_files(&profile);
        save_trace(&profile);
        if (io_stream_is_intended(STDERR_FILENO)) {
            write_summary(&profile, write_alarm, STDERR_FILENO);
        }
    }
    snapshot_release(&snapshot_memory);
}

bool output_to_user(profile_user *use, void *data) {
    struct profile profile;
    bool taken = take_profile(&profile, NULL);
    if (taken) {
        use(&profile, &page_memory, data);
        arena_release(&page_memory);
    }
    snapshot_release(&snapshot_memory);
    return taken;
}

void output_interim_report(void) {
    report(NULL, true);
}

void output_before_exec(void) {
    struct profile profile;
    if (take_profile(&profile, NULL)) {
        profile.ended = "exec";
        if (settings.dir[0]) {
            save_profile(&profile);
        }
        if (prints_at_exit(&profile)) {
            deliver_summary(&profile);
        }
    }
    snapshot_release(&snapshot_memory);
}

void output_last_report(const char *how_it_ended) {
    report(how_it_ended, false);
}

static void reset_after_fork(void) {
    snapshot_release(&snapshot_memory);
    arena_release(&page_memory);
}
AFTER_FORK(reset_after_fork);
