/* Another preloaded library, if it comes before this one, can hand the program the driver's calls
 * without our seeing them. That must not pass for a program that launched nothing. */
#ifndef PROCESS_BYPASS_H
#define PROCESS_BYPASS_H

/* For a process that used the GPU although no launch reached our wrappers of the driver. Prints one
 * line, if there is such a library. */
void bypass_warn(void);

#endif
