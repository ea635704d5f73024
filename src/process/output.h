/* Takes a snapshot and delivers it where the settings say. One thread at a time. */
#ifndef PROCESS_OUTPUT_H
#define PROCESS_OUTPUT_H

/* Copies the program's name, which it may later overwrite with a title that has arguments. */
void output_remember_identity(void);

void output_periodic_profile(void);
void output_interim_report(void);
void output_hang(void);
void output_last_report(const char *how_it_ended);

#endif
