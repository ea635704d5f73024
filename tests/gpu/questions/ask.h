/* Questions to a CUDA driver, whose answers the simulator must share. Each prints one line of
 * "question<TAB>answer". None resets a device, uses a freed handle or runs an endless kernel. */
#ifndef QUESTIONS_ASK_H
#define QUESTIONS_ASK_H

#include "../spin_ptx.h"
#include "../workload.h"

#include <stdbool.h>

/* Long enough that a busy machine makes the next call before it ends. */
#define LONG_KERNEL_NS 150000000

void answer(const char *question, const char *text);
void answer_status(const char *question, CUresult status);
void answer_whether(const char *question, bool yes);
const char *status_name(CUresult status);

/* Initialises the driver, makes device 0's primary context current and loads a kernel into it. */
CUcontext start(void);
CUresult spin_for(CUstream stream, uint64_t ns);
CUstream new_stream(unsigned flags);
CUevent new_event(void);
CUevent recorded_on(CUstream stream);
void on_another_thread(void *(*run)(void *), void *argument);

/* The topics. Each needs a process of its own. */
void ask_about_capture(void);
void ask_about_contexts(void);
void ask_about_copies(void);
void ask_about_look_ups(void);
void ask_about_process(void);

#endif
