/* Linked into a program, this stands between libgputime.so and libc. Other callers pass through.
 *
 *   FAULT=name:N, or name:N+   fails the library's Nth call of that function, or all from it on
 *   FAULT_LOG=path             gets a line for each of the library's calls: name, bytes, thread
 *   FAULT_PID=N                is what getpid tells the library */
#ifndef FAULTS_H
#define FAULTS_H

/* Runs just before each of those calls, on the same thread. Set it before the first launch. */
extern void (*before_library_call)(const char *name);

#endif
