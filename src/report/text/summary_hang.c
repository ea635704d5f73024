/* What is stuck, and where each thread is. */
#include "base/text.h"
#include "report/text/summary.h"
#include <inttypes.h>
#include <stdio.h>

#define FRAMES_AT_EACH_END 8
#define LONG_WAIT_NS UINT64_C(1000000000)

static struct figure stream_name(uint64_t stream) {
    struct figure name = {"the default stream"};
    if (stream == 2) {
        name = (struct figure){"a per-thread default stream"};
    } else if (stream > 2) {
        snprintf(name.text, sizeof name.text, "stream 0x%" PRIx64, stream);
    }
    return name;
}

static const char *in_region(const struct profile_region *region) {
    return region->parent ? "in " : "outside any region";
}

/* The innermost frames tell what waits, and the outermost where in the program that is. */
static void write_stack(const struct profile_stuck_thread *thread, struct page *page) {
    size_t count = thread->frame_count;
    for (size_t i = 0; i < count; i++) {
        char shown[TEXT_BYTES(PAGE_COLUMNS)];
        if (i < FRAMES_AT_EACH_END || i + FRAMES_AT_EACH_END >= count) {
            struct path_text frame = summary_frame(&thread->frames[count - 1 - i]);
            out_format(page->out, "    %s\n", text_display(shown, frame.text, PAGE_COLUMNS - 4));
        } else if (i == FRAMES_AT_EACH_END) {
            out_format(page->out, "    %s\n", summary_more(count - 2 * i, "frame").text);
        }
    }
}

/* Without GPUTIME_HANG, this is all that tells why a run stands still, or had to be ended. */
static void write_long_wait(const struct profile *profile, struct page *page) {
    const struct profile_wait *longest = NULL;
    for (size_t i = 0; i < profile->wait_count; i++) {
        const struct profile_wait *wait = profile->waits[i];
        bool is_longer = wait->max_ns >= (longest ? longest->max_ns : LONG_WAIT_NS);
        longest = wait->unfinished && is_longer ? wait : longest;
    }
    if (longest) {
        bool has_line = longest->at.function;
        page_sentence(page, "Still waiting: %s in one %s%s%s%s%s.",
                      figure_time(longest->max_ns, page->unit).text,
                      wait_is_for_gpu(longest->kind) ? wait_labels[longest->kind].words
                                                     : "call to the driver",
                      has_line ? " at " : "", has_line ? summary_frame(&longest->at).text : "",
                      longest->after.kernel ? ", after " : "",
                      longest->after.kernel ? summary_work(longest->after, 60, page->scratch).text
                                            : "");
    }
}

void summary_hang(const struct profile *profile, struct page *page) {
    const struct profile_hang *hang = &profile->hang;
    if (hang->work_count == 0) {
        write_long_wait(profile, page);
    }
    size_t top = page->top ? page->top : USUAL_ROWS_PER_TABLE;
    for (size_t i = 0; i < hang->work_count && i < top; i++) {
        const struct profile_stuck_work *stuck = &hang->work[i];
        if (stuck->stream == 0) {
            page_sentence(page,
                          "Possibly stuck for %s: GPU work that can't be named, since launches are "
                          "not seen in a pause.",
                          figure_time(stuck->pending_ns, page->unit).text);
            continue;
        }
        page_sentence(page, "%s for %s: %s on %s of device %d, launched %s%s.",
                      stuck->certain ? "Stuck" : "Possibly stuck",
                      figure_time(stuck->pending_ns, page->unit).text,
                      summary_work(stuck->work, 80, page->scratch).text,
                      stream_name(stuck->stream).text, stuck->device, in_region(stuck->region),
                      summary_path(stuck->region).text);
    }
    size_t shown = 0;
    for (size_t i = 0; i < hang->thread_count && shown < top; i++) {
        const struct profile_stuck_thread *thread = &hang->threads[i];
        if (thread->in) {
            page_sentence(page, "Thread %" PRIu64 " has been waiting in %s for %s, %s%s.",
                          thread->tid, thread->in, figure_time(thread->in_ns, page->unit).text,
                          in_region(thread->region), summary_path(thread->region).text);
            write_stack(thread, page);
            shown++;
        }
    }
    for (size_t i = 0; i < hang->thread_count && shown < top; i++) {
        const struct profile_stuck_thread *thread = &hang->threads[i];
        if (!thread->in) {
            page_sentence(page, "Thread %" PRIu64 " is not waiting for the GPU; it is %s%s.",
                          thread->tid, in_region(thread->region),
                          summary_path(thread->region).text);
            write_stack(thread, page);
            shown++;
        }
    }
    if (shown < hang->thread_count) {
        page_sentence(page, "%s", summary_more(hang->thread_count - shown, "thread").text);
    }
}
