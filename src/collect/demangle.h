/* Readable names for C++ kernels, from the C++ library's demangler. For the collector alone: it
 * calls malloc and the dynamic linker, either of which may block. */
#ifndef COLLECT_DEMANGLE_H
#define COLLECT_DEMANGLE_H

#include <stdbool.h>

/* Names the kernels that are new since the last call. Only a process that is ending may load the
 * C++ library for this: a plug-in could later need a newer one, and would be given ours. */
void demangle_new_kernels(bool may_load);

#endif
