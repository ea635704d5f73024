/* A file's bytes as a JSON document, however it was saved. */
#ifndef CLI_JSON_FILE_H
#define CLI_JSON_FILE_H

#include <jansson.h>
#include <stdbool.h>

/* Why a file can't be used: what follows its name in a message. Empty if it can. */
struct problem {
    char text[400];
};

/* Keeps the first problem. */
void problem_set(struct problem *problem, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Both return NULL and set the problem, or a document that lasts until the next call. "-" is
 * standard input. */
json_t *json_file_load(const char *path, struct problem *problem);
json_t *json_file_parse(const char *bytes, size_t length, struct problem *problem);

#endif
